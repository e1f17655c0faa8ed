"""One open page's conversation with the run."""

import asyncio
import secrets
from contextlib import suppress
from typing import Annotated, Literal

from aiohttp import WSMsgType, web
from pydantic import Field, ValidationError

from followsim.console.desk import Desk
from followsim.console.selection import clicked_box, dragged_box
from followsim.core.errors import DriverFault, InputError
from followsim.core.frame import Frame
from followsim.core.interfaces import Choice, Moment
from followsim.core.settings import Settings, Share
from followsim.drawing import draw_track
from followsim.drivers.images import jpeg

_PERIOD = 1 / 15
_JPEG_QUALITY = 70


class Request(Settings):
    """What a page may say."""

    type: Literal["beat", "start", "stop", "shown", "choose"]
    seen: float = 0.0
    """The `at` of the newest state on the page. Echoing it proves that the link works both ways,
    and dates a Start that the network held back."""
    picture: int = 0
    places: Annotated[tuple[tuple[Share, Share], ...], Field(max_length=2)] = ()
    """One for a click, two for a drag."""


class Visit:
    def __init__(self, desk: Desk, socket: web.WebSocketResponse) -> None:
        self._desk, self._socket = desk, socket
        self._name = secrets.token_hex(8)
        self._told = 0.0
        self._frames: dict[int, Frame] = {}
        self._shown = asyncio.Event()

    async def run(self) -> None:
        senders = [asyncio.create_task(job) for job in (self._tell(), self._show())]
        try:
            async for message in self._socket:
                if message.type is WSMsgType.TEXT:
                    with suppress(ValidationError):
                        self._obey(Request.model_validate_json(message.data), senders)
        finally:
            if self._desk.supervisor:
                self._desk.supervisor.stop("page closed", self._name)
            for sender in senders:
                sender.cancel()
            await asyncio.gather(*senders, return_exceptions=True)

    def _obey(self, request: Request, tasks: list["asyncio.Task[None]"]) -> None:
        """It waits for nothing, so that a Stop is never queued behind another request."""
        supervisor, seen = self._desk.supervisor, min(request.seen, self._told)
        if request.type == "shown":
            self._shown.set()
        elif request.type == "choose" and self._desk.choosing and request.places:
            tasks.append(asyncio.create_task(self._choose(request)))
        elif request.type == "stop" and supervisor:
            supervisor.stop()
        elif request.type == "start" and supervisor:
            supervisor.start(seen, self._name)
        elif request.type == "beat" and supervisor:
            supervisor.beat(seen, self._name)

    async def _choose(self, request: Request) -> None:
        try:
            if (frame := self._frames.get(request.picture)) is None:
                raise InputError("that picture is gone; choose again")
            find = clicked_box if len(request.places) == 1 else dragged_box
            self._desk.choose(Choice(frame, await asyncio.to_thread(find, frame, *request.places)))
        except InputError as error:
            await self._socket.send_json({"notice": str(error)})

    async def _tell(self) -> None:
        with suppress(DriverFault):
            while True:
                state = self._desk.state()
                self._told = state["at"]
                await self._socket.send_json(state)
                await asyncio.sleep(_PERIOD)

    async def _show(self) -> None:
        """A picture is sent only once the last is on the screen. So a slow link drops pictures
        instead of delaying them, and a choice is always made on one of the last two."""
        number, last = 0, None
        while True:
            await asyncio.sleep(_PERIOD / 2)
            if (moment := self._desk.moment) is None or moment is last:
                continue
            number, last = number + 1, moment
            self._frames[number] = moment.reading.frame
            self._frames.pop(number - 2, None)
            self._shown.clear()
            picture = await asyncio.to_thread(_picture, moment)
            await self._socket.send_bytes(number.to_bytes(4, "big") + picture)
            await asyncio.gather(self._shown.wait(), asyncio.sleep(_PERIOD / 3))


def _picture(moment: Moment) -> bytes:
    rgb = moment.reading.frame.rgb.copy()
    if moment.track:
        draw_track(rgb, moment.track)
    return jpeg(rgb, _JPEG_QUALITY)
