"""What the tests of Gemini's SDK and of ADK share."""

from google.genai import Client

from .backend import API_KEY


def client_of(backend, url):
    client = Client(api_key=API_KEY, http_options={"base_url": url})
    backend.closing.push_async_exit(client.aio)
    return client


def retell_content(content, told):
    for part in content.parts:
        if call := part.function_call:
            told.call(call.id or call.name, call.name, call.args)
        elif result := part.function_response:
            told.result(result.id or result.name, result.response.get("error", result.response))
        elif content.role == "user":
            told.say("user", part.text)
        else:
            told.say("reasoning" if part.thought else "assistant", part.text)
