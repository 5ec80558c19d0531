"""Settings, read from `FIRSTLIGHT_*` environment variables. docs/settings.md describes each."""

from pathlib import Path
from typing import Annotated, Literal, Self

import platformdirs
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    HttpUrl,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from firstlight.core.errors import FirstlightError

Place = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]


def _pairs(given: object) -> object:
    """Such as `reddit=2 instagram=45`."""
    if not isinstance(given, str):
        return given
    return dict(pair.lower().partition("=")[::2] for pair in given.replace(",", " ").split())


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FIRSTLIGHT_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    home: Place = Field(default_factory=lambda: platformdirs.user_data_path("firstlight"))
    master_key_file: Place | None = None
    drop_folder: Place | None = None
    ledger_file: Place | None = None

    # The database remembers these, so unset means unchanged.
    setting: Literal["research", "clinic", "school", "workplace"] | None = None
    age_of_majority: int | None = Field(None, ge=13, le=25)
    minimum_age: int | None = Field(None, ge=0, le=25)
    grace_days: int | None = Field(None, ge=0, le=365)
    retention_days: int | None = Field(None, ge=0, le=36500)
    donation_days: int | None = Field(None, ge=1, le=3650)

    expected_sources: Annotated[dict[str, PositiveInt], NoDecode, BeforeValidator(_pairs)] = {}
    notify_urls: SecretStr | None = None
    max_workers: int = Field(2, ge=1, le=1024)
    operator: str | None = Field(None, max_length=100)

    on_call_urls: SecretStr | None = None
    deputy_urls: SecretStr | None = None
    urgent_days: int = Field(30, ge=1, le=3650)
    urgent_minutes: int = Field(60, ge=0)

    app_url: Annotated[str, AfterValidator(lambda url: url.rstrip("/"))] = Field(
        "http://127.0.0.1:8000",
        pattern=r"^(https://[\w.:-]+|http://(127\.0\.0\.1|localhost)(:\d+)?)/?$",
    )
    support_contacts: str | None = None
    upload_megabytes: int = Field(4096, ge=1)

    reddit_client_id: str | None = None
    reddit_client_secret: SecretStr | None = None
    reddit_redirect_uri: str | None = None
    reddit_contact: str | None = Field(None, pattern=r"^[ -~]{1,100}$")
    reddit_test_server: str | None = Field(None, pattern=r"^http://127\.0\.0\.1:\d+$")

    database_url: SecretStr | None = None
    analyst_database_url: SecretStr | None = None

    kafka_servers: str | None = None
    kafka_topic: str | None = Field(None, pattern=r"^[A-Za-z0-9._-]{1,249}$")
    kafka_partitions: int = Field(6, ge=1)
    kafka_replicas: int | None = Field(None, ge=1)
    kafka_timeout_seconds: float = Field(30, ge=1)
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_ca_file: Place | None = None
    kafka_cert_file: Place | None = None
    kafka_key_file: Place | None = None
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None

    profile: Literal["cpu", "gpu"] = "cpu"
    base_models: Place | None = None
    screener: Place | None = None
    own_model: Place | None = None
    name_tagger: Place | None = None
    captioner: str | None = None
    transcriber: str | None = None
    face_model: Place | None = None

    language_model: str | None = None
    adapter: Place | None = None
    device: Literal["cuda", "cpu"] = "cuda"
    batch_tokens: int | None = Field(None, ge=1)

    endpoint_url: HttpUrl | None = None
    endpoint_api_key: SecretStr | None = None
    endpoint_concurrency: int = Field(8, ge=1, le=256)

    @model_validator(mode="after")
    def _chosen_models_are_used(self) -> Self:
        """A model that is named and then ignored would give scores from another, silently."""
        if self.endpoint_url:
            if not self.language_model or self.adapter or self.screener:
                raise ValueError(
                    "FIRSTLIGHT_ENDPOINT_URL needs the served model's name in "
                    "FIRSTLIGHT_LANGUAGE_MODEL, and no FIRSTLIGHT_ADAPTER or FIRSTLIGHT_SCREENER"
                )
            loopback = self.endpoint_url.host in ("localhost", "127.0.0.1", "[::1]")
            if self.endpoint_url.scheme != "https" and not loopback:
                raise ValueError("FIRSTLIGHT_ENDPOINT_URL must use https, unless it is on loopback")
        elif self.profile == "cpu" and (self.language_model or self.adapter):
            raise ValueError(
                "FIRSTLIGHT_LANGUAGE_MODEL and FIRSTLIGHT_ADAPTER need FIRSTLIGHT_PROFILE=gpu"
            )
        elif self.profile == "gpu" and self.screener:
            raise ValueError("FIRSTLIGHT_SCREENER needs FIRSTLIGHT_PROFILE=cpu")
        return self

    @model_validator(mode="after")
    def _kafka_security_is_used(self) -> Self:
        """Credentials that the protocol ignores would leave the connection open, silently."""
        protocol = self.kafka_security_protocol
        given = [self.kafka_username is not None, self.kafka_password is not None]
        if given != [protocol.startswith("SASL")] * 2:
            raise ValueError(
                "FIRSTLIGHT_KAFKA_USERNAME, FIRSTLIGHT_KAFKA_PASSWORD and a "
                "FIRSTLIGHT_KAFKA_SECURITY_PROTOCOL of SASL_SSL or SASL_PLAINTEXT go together"
            )
        if (self.kafka_ca_file or self.kafka_cert_file) and not protocol.endswith("SSL"):
            raise ValueError(
                "Kafka certificates need FIRSTLIGHT_KAFKA_SECURITY_PROTOCOL=SSL or SASL_SSL"
            )
        return self

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            faults = [
                "".join(f"FIRSTLIGHT_{str(name).upper()}: " for name in fault["loc"][:1])
                + fault["msg"].removeprefix("Value error, ")
                for fault in error.errors()
            ]
            raise FirstlightError("; ".join(faults)) from None
