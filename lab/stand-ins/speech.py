"""What every stand-in shares: it asks the scripted model, and hands out the answer as steps of tokens."""

import json
import os
import sys
import urllib.request
from collections import deque
from collections.abc import Mapping, Sequence

from tokenizers import Tokenizer

# An engine merges the steps that its front end has not read yet into one chunk, so each step takes this long.
STEP_SECONDS = 0.008
# A script that is a list chooses its own chunks. A short one is spread over this time, so that load cannot merge them.
LIST_SECONDS = 1.0

# The scripted model is on this machine, so a proxy in the environment must not be asked for it.
_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

# An engine's grammar mask: a bit for each token, 32 to a word.
Mask = Sequence[int]


def allows(mask: Mask, token: int) -> bool:
    return bool(mask[token >> 5] >> (token & 31) & 1)


def binds(mask: Mask | None) -> bool:
    """While a grammar waits for the end of a thought, its mask forbids at most the few tokens that could end one."""
    return mask is not None and sum((~word & 0xFFFFFFFF).bit_count() for word in mask) > 4


def load_tokenizer(folder: str) -> Tokenizer:
    return Tokenizer.from_file(os.path.join(folder, "tokenizer.json"))


def _ask(question: Mapping[str, object]) -> str | list[str]:
    with _opener.open(os.environ["SCRIPTED_MODEL_URL"], json.dumps(question).encode()) as response:
        said: str | list[str] = json.load(response)
        return said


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
        self.step_seconds = STEP_SECONDS
        if isinstance(said, str):
            self._steps = deque([token] for token in self._encode(said))
        else:
            self._steps = deque(self._encode(text) for text in said if text)
            self.step_seconds = max(STEP_SECONDS, LIST_SECONDS / (len(said) + 1))

    def next_step(self, mask: Mask | None = None) -> list[int]:
        """The next tokens. Whitespace that the mask forbids is left out. The engine refuses any other such token."""
        while self._steps:
            token, *rest = step = self._steps.popleft()
            if mask is None or allows(mask, token):
                return step
            text = self._decode([token])
            if not text[:1].isspace():
                print(f"lab: the engine's grammar forbids {text!r}, which the scripted model says.", file=sys.stderr)
                return step
            if shorter := self._encode(text[1:]) + rest:
                self._steps.appendleft(shorter)
        return [self._end_token]

    def _encode(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return tokens

    def _decode(self, tokens: Sequence[int]) -> str:
        text: str = self._tokenizer.decode(list(tokens), skip_special_tokens=False)
        return text
