"""Stands in for vLLM's GPU workers. The scheduler, the grammar masks and all above them are vLLM's own."""

import time
from concurrent.futures import Future
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from vllm.v1.core.sched.output import GrammarOutput, NewRequestData, SchedulerOutput
from vllm.v1.executor.abstract import Executor
from vllm.v1.outputs import LogprobsLists, ModelRunnerOutput

from speech import Mask, Speech, binds, load_tokenizer

# What a worker with no weights and no KV cache answers. Every other call gets None.
WORKER_ANSWERS: dict[str, list[object]] = {
    "get_kv_cache_spec": [{}],
    "get_kv_cache_layer_configs": [{}],
    "get_supported_kv_cache_layouts": [["LBNHC"]],
    "get_supported_tasks": [("generate",)],
    "compile_or_warm_up_model": [],
}


class Request:
    def __init__(self, tokenizer: Tokenizer, data: NewRequestData) -> None:
        self.tokenizer = tokenizer
        self.params = data.sampling_params
        self.prompt = data.prompt_token_ids
        self.unread = len(self.prompt) - data.num_computed_tokens
        self.speech: Speech | None = None

    def step(self, tokens_read: int, mask: Mask | None) -> list[int]:
        self.unread -= tokens_read
        if self.unread > 0:
            return []
        if self.speech is None:
            end_token = self.params.eos_token_id or min(self.params.all_stop_token_ids)
            self.speech = Speech(self.tokenizer, end_token, self.prompt, self.grammar(), binds(mask))
        return self.speech.next_step(mask)

    def grammar(self) -> dict[str, object]:
        asked = self.params.structured_outputs
        if asked is None:
            return {}
        return {
            "json": {"type": "object"} if asked.json_object else asked.json,
            "structural_tag": asked.structural_tag,
            "choice": asked.choice,
            "regex": asked.regex,
            "ebnf": asked.grammar,
        }


class ScriptedExecutor(Executor):
    def _init_executor(self) -> None:
        self.tokenizer = load_tokenizer(self.model_config.tokenizer)
        self.requests: dict[str, Request] = {}
        self.batch: dict[str, int] = {}

    def check_health(self) -> None:
        pass

    def collective_rpc(self, method: str, *_: object, non_block: bool = False, **__: object) -> Any:
        return result(WORKER_ANSWERS.get(method, [None]), non_block)

    def execute_model(self, scheduled: SchedulerOutput, non_block: bool = False) -> Any:
        for name in scheduled.finished_req_ids:
            self.requests.pop(name, None)
        for request in scheduled.scheduled_new_reqs:
            self.requests[request.req_id] = Request(self.tokenizer, request)
        self.batch = scheduled.num_scheduled_tokens
        return result(None if self.batch else output_for([]), non_block)

    def sample_tokens(self, grammars: GrammarOutput | None, non_block: bool = False) -> Any:
        masks: dict[str, Mask] = {}
        if grammars:
            masks = dict(zip(grammars.structured_output_request_ids, grammars.grammar_bitmask.tolist(), strict=False))
        steps = [self.requests[name].step(count, masks.get(name)) for name, count in self.batch.items()]
        speeches = (self.requests[name].speech for name in self.batch)
        time.sleep(max((speech.step_seconds for speech in speeches if speech), default=0))
        output = output_for(list(self.batch), sampled_token_ids=steps, logprobs=self.logprobs(steps))
        return result(output, non_block)

    def logprobs(self, steps: list[list[int]]) -> LogprobsLists:
        """The scripted model is sure of every token, so it is also each of the alternatives."""
        tokens = np.array([token for step in steps for token in step], dtype=np.int32)
        top = np.repeat(tokens[:, None], self.model_config.max_logprobs + 1, axis=1)
        starts = np.cumsum([0, *map(len, steps)]).tolist()
        return LogprobsLists(top, np.zeros(top.shape, np.float32), np.ones(len(tokens), np.int32), starts)


def output_for(names: list[str], **fields: object) -> ModelRunnerOutput:
    # vLLM 0.26 also wants each request's place in the batch.
    if "req_id_to_index" in ModelRunnerOutput.__dataclass_fields__:
        fields["req_id_to_index"] = {name: index for index, name in enumerate(names)}
    return ModelRunnerOutput(req_ids=names, **fields)


def result(value: object, as_future: bool) -> object:
    if not as_future:
        return value
    future: Future[object] = Future()
    future.set_result(value)
    return future
