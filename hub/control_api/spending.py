"""While a hub runs, only it writes the ledger, so ``tau eval`` hands it what a run has spent."""

import datetime
from typing import Annotated

from aiohttp import web
from pydantic import Field

from hub.control_api.routes import RouteTable
from hub.control_api.shapes import Shape, json_response, parse
from hub.spending.budget import Budget
from hub.spending.days import Tally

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

    def mount(self, routes: RouteTable) -> None:
        routes.add("POST", "/spending", self.book)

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
