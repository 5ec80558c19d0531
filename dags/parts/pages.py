"""Serves stored reports inside Airflow's UI, to those who are signed in there."""

from typing import Literal

from airflow.api_fastapi.core_api.security import requires_authenticated
from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import HTMLResponse

from firstlight.core.database import open_database
from firstlight.core.settings import Settings

app = FastAPI(dependencies=[Depends(requires_authenticated())], openapi_url=None)


@app.get("/reports/{kind}")
@app.get("/reports/{kind}/{report}")
def page(kind: Literal["quality", "drift", "fairness"], report: int | None = None) -> HTMLResponse:
    with open_database(Settings.load()) as database:
        if found := database.report_page(kind=kind, report=report):
            return HTMLResponse(found)
    raise HTTPException(404, "no such report has been made")
