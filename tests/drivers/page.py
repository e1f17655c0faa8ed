"""An operator's page without a browser: it speaks the console's protocol over a real socket."""

import asyncio
import threading
import time

import aiohttp


def wait_for(condition, timeout=30.0):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.004)
    return value


class Page:
    def __init__(self, url):
        self.state, self.notices = {}, []
        self.picture, self.jpeg = 0, b""
        self.beating = self.showing = True
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._talk(url + "socket"))
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        wait_for(lambda: self.state and self.picture, timeout=120)

    def send(self, kind, **fields):
        asyncio.run_coroutine_threadsafe(self._send(kind, **fields), self._loop)

    def choose(self, *places):
        self.send("choose", picture=self.picture, places=places)

    def start(self):
        self.send("start", seen=self.state["at"])

    def arm(self, *places):
        """Choose and press Start until the robot runs, as a patient operator would."""
        chosen = 0.0

        def armed():
            nonlocal chosen
            if self.state["armed"]:
                return True
            if self.state["chosen"]:
                self.start()
            elif time.monotonic() - chosen > 2:
                chosen = time.monotonic()
                self.choose(*places)
            time.sleep(0.08)

        wait_for(armed, timeout=120)

    def close(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._task.cancel)
            self._thread.join()
        self._loop.close()

    def _run(self):
        self._loop.run_until_complete(asyncio.wait([self._task]))

    async def _send(self, kind, **fields):
        if not self._socket.closed:
            await self._socket.send_json({"type": kind, **fields})

    async def _talk(self, url):
        async with aiohttp.ClientSession() as session, session.ws_connect(url) as self._socket:
            async for message in self._socket:
                if message.type is aiohttp.WSMsgType.BINARY:
                    if self.showing:
                        self.jpeg = message.data[4:]
                        self.picture = int.from_bytes(message.data[:4], "big")
                        await self._send("shown")
                elif "notice" in (data := message.json()):
                    self.notices.append(data["notice"])
                else:
                    self.state = data
                    if self.beating:
                        await self._send("beat", seen=data["at"])
