"""What has been spent. While a hub runs only it writes the ledger, so ``tau eval`` reports here."""

import datetime
from typing import Annotated

from aiohttp import web
from pydantic import Field

from hub.control_api.routes import Route
from hub.control_api.schemas import COUNT, NUMBER, TEXT, list_of, map_of, record
from hub.control_api.shapes import Shape, json_response, parse
from hub.spending.budget import Budget
from hub.spending.days import Tally

_TALLIED = ("calls", "estimated_calls", "input", "output", "cache_read", "cache_write")
_TALLIES = map_of(record(**dict.fromkeys(_TALLIED, COUNT), price=TEXT, usd=NUMBER))
_SPENDING = record(
    date=TEXT,
    cap_usd=NUMBER,
    spent_usd=NUMBER,
    models=_TALLIES,
    days=list_of(record(date=TEXT, usd=NUMBER, models=_TALLIES)),
)

_Count = Annotated[int, Field(ge=0, le=10**12)]
_Name = Annotated[str, Field(max_length=1000)]


class _Tally(Shape):
    price: _Name
    calls: _Count
    estimated_calls: _Count
    input: _Count
    output: _Count
    cache_read: _Count
    cache_write: _Count
    usd: Annotated[float, Field(ge=0, le=10**6)]


class _Spent(Shape):
    models: Annotated[dict[_Name, _Tally], Field(max_length=100)]
    earlier: Annotated[dict[_Name, _Tally], Field(max_length=100, default_factory=dict)]
    date: datetime.date | None = None


class SpendingRoutes:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    @Route("GET", "/spending", "What the models have cost", _SPENDING)
    async def spending(self, request: web.Request) -> web.Response:
        return json_response(self._budget.summary())

    @Route(
        "POST",
        "/spending",
        "Add what `tau eval` has spent to today's count",
        _SPENDING,
        body=_Spent,
    )
    async def book(self, request: web.Request) -> web.Response:
        spent = parse(_Spent, await request.read())
        models, earlier = (
            {label: Tally(**dict(tally)) for label, tally in tallies.items()}
            for tallies in (spent.models, spent.earlier)
        )
        # A call that began before midnight belongs to that day, and none to a later one.
        date = min(self._budget.summary()["date"], str(spent.date or datetime.date.max))
        await self._budget.ledger.replace(date, earlier, models)
        return json_response(self._budget.summary())
