"""What every stand-in shares: it asks the scripted model, and hands out the answer as steps of tokens."""

import json
import os
import urllib.error
import urllib.request
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from tokenizers import Tokenizer

# An engine merges the steps that its front end has not read yet into one chunk, so each step takes this long.
STEP_SECONDS = 0.008

# The scripted model is on this machine, so a proxy in the environment must not be asked for it.
_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class SpeechError(Exception):
    """The scripted model cannot answer. The request fails, since junk would look like the engine's own fault."""


def load_tokenizer(folder: str) -> Tokenizer:
    return Tokenizer.from_file(os.path.join(folder, "tokenizer.json"))


def _ask(question: Mapping[str, object]) -> str | list[str]:
    try:
        with _opener.open(os.environ["SCRIPTED_MODEL_URL"], json.dumps(question).encode()) as response:
            said: str | list[str] = json.load(response)
            return said
    except urllib.error.HTTPError as error:
        raise SpeechError(error.read().decode()) from None


class Speech:
    """What the scripted model still has to say for one request."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        end_token: int,
        prompt: Sequence[int],
        grammar: Mapping[str, object],
        bound_at_once: bool,
    ) -> None:
        self._tokenizer = tokenizer
        self._end_token = end_token
        said = _ask({"prompt": self._decode(prompt), "grammar": grammar, "boundAtOnce": bound_at_once})
        if isinstance(said, str):
            self._steps = deque([token] for token in self._encode(said))
        else:
            self._steps = deque(self._encode(text) for text in said if text)

    def next_step(self) -> list[int]:
        return self._steps.popleft() if self._steps else [self._end_token]

    def next_token(self, is_allowed: Callable[[int], bool]) -> int:
        """One token, under the engine's own grammar mask. Whitespace that the grammar forbids is left out."""
        while True:
            token, *rest = self.next_step()
            if rest:
                self._steps.appendleft(rest)
            if is_allowed(token):
                return token
            text = self._decode([token])
            if not text[:1].isspace():
                raise SpeechError(f"The engine's grammar forbids {text!r}, which the scripted model wants to say.")
            self._steps.extendleft([part] for part in reversed(self._encode(text[1:])))

    def _encode(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return tokens

    def _decode(self, tokens: Sequence[int]) -> str:
        text: str = self._tokenizer.decode(list(tokens), skip_special_tokens=False)
        return text
