"""The Airflow plugin. Every process loads it, so the pages are imported only on a request."""

from typing import Any, ClassVar

from airflow.plugins_manager import AirflowPlugin


async def _pages(*request: Any) -> None:
    from firstlight.dags.parts.pages import app

    await app(*request)


class FirstlightPlugin(AirflowPlugin):
    name = "firstlight"
    fastapi_apps: ClassVar[list[Any]] = [  # type: ignore[misc]
        {"name": "Firstlight reports", "url_prefix": "/firstlight", "app": _pages}
    ]
