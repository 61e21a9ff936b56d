"""A model's settings, as an agent, a judge or a simulated customer has them."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator

from acerto.model.message import joined, nearest, say
from acerto.suite.spec import Amount, Invalid, Spec, Text, UrlText

PROVIDERS = ("openai", "anthropic", "google", "ollama")


def _check_model(text: str) -> str:
    provider, _, name = text.partition(":")
    if "${" not in text and (provider not in PROVIDERS or not name):
        raise Invalid(joined([say("write a model as `PROVIDER:NAME`."), nearest(provider, PROVIDERS)]))
    return text


ModelName = Annotated[str, AfterValidator(_check_model)]


class Price(Spec):
    input: Amount = Field(description="For a million input tokens.")
    output: Amount = Field(description="For a million output tokens.")


class ModelSpec(Spec):
    model: ModelName = Field(description="`PROVIDER:NAME`.")
    base_url: UrlText | None = None
    api_key: Text | None = None
    temperature: Amount | None = None
    price: Price | None = None


class JudgeSpec(ModelSpec):
    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value
