"""A Dynamo worker that takes tokens and gives tokens, as a backend does. It has Dynamo's own --dyn-* flags."""

import argparse
import asyncio
import json
import os
from collections.abc import AsyncIterator
from typing import Any

import uvloop
from dynamo.common.configuration.groups.runtime_args import DynamoRuntimeArgGroup, DynamoRuntimeConfig
from dynamo.llm import ModelInput, ModelRuntimeConfig, ModelType, WorkerType, register_model
from dynamo.runtime import DistributedRuntime

from speech import Speech, load_tokenizer

Message = dict[str, Any]


class Worker:
    def __init__(self, folder: str) -> None:
        self.tokenizer = load_tokenizer(folder)

    async def generate(self, request: Message) -> AsyncIterator[Message]:
        prompt, stop, sampling = request["token_ids"], request["stop_conditions"], request["sampling_options"]
        grammar = sampling.get("guided_decoding") or {}
        grammar["ebnf"] = grammar.pop("grammar", None)
        ends = [*request["eos_token_ids"], *(stop.get("stop_token_ids_hidden") or [])]
        ends += stop.get("stop_token_ids") or []
        # A backend with no reasoning parser of its own applies a grammar from the first token.
        speech = await asyncio.to_thread(Speech, self.tokenizer, ends[0], prompt, grammar, bound_at_once=True)
        wants_logprobs = (request.get("output_options") or {}).get("logprobs") is not None
        limit, choices = stop.get("max_tokens"), sampling.get("n") or 1

        said, finish = 0, None
        while not finish:
            step = []
            for token in speech.next_step():
                step.append(token)
                said += 1
                finish = "stop" if token in ends else "length" if said == limit else None
                if finish:
                    break
            output = {"token_ids": step} | (self.logprobs(step) if wants_logprobs else {})
            if finish:
                output |= {"finish_reason": finish, "completion_usage": usage(len(prompt), said * choices)}
            for index in range(choices):
                yield output | {"index": index}

    def logprobs(self, step: list[int]) -> Message:
        """The scripted model is sure of every token."""
        top = [
            [{"rank": 1, "token_id": token, "token": self.tokenizer.decode([token], False), "logprob": 0.0}]
            for token in step
        ]
        return {"log_probs": [0.0] * len(step), "top_logprobs": top}


def usage(prompt: int, completion: int) -> Message:
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}


def runtime_config(flags: DynamoRuntimeConfig) -> ModelRuntimeConfig:
    """What Dynamo's own vLLM worker tells the front end."""
    config = ModelRuntimeConfig()
    config.tool_call_parser = flags.dyn_tool_call_parser
    config.reasoning_parser = flags.dyn_reasoning_parser
    config.exclude_tools_when_tool_choice_none = flags.exclude_tools_when_tool_choice_none
    if hasattr(config, "set_structural_tag"):
        config.set_structural_tag(flags.structural_tag)
        config.set_engine_specific("tool_call_structural_tag_excludes_reasoning", json.dumps(False))
    else:  # Dynamo 1.3 has three settings in its place.
        config.set_structural_tag_mode("on" if flags.dyn_enable_structural_tag else "off")
        config.set_structural_tag_scope(flags.dyn_structural_tag_scope)
        config.set_structural_tag_schema(flags.dyn_structural_tag_schema)
    if mode := getattr(flags, "dyn_default_thinking_mode", None):
        config.set_engine_specific("default_thinking_mode", json.dumps(mode))
    return config


async def main() -> None:
    parser = argparse.ArgumentParser(prog="dynamo worker", usage=argparse.SUPPRESS)
    parser.add_argument("--model", required=True)
    parser.add_argument("--served-model-name", required=True)
    DynamoRuntimeArgGroup().add_arguments(parser)
    args = parser.parse_args()
    flags = DynamoRuntimeConfig.from_cli_args(args)
    flags.validate()

    runtime = DistributedRuntime(asyncio.get_running_loop(), "file", "tcp")
    endpoint = runtime.endpoint("dynamo.backend.generate")
    # The endpoint comes first, so that a model which the front end lists can already answer.
    serving = asyncio.ensure_future(endpoint.serve_endpoint(Worker(args.model).generate))
    await register_model(
        ModelInput.Tokens,
        ModelType.Chat | ModelType.Completions,
        endpoint,
        os.path.abspath(args.model),
        args.served_model_name,
        worker_type=WorkerType.Aggregated,
        runtime_config=runtime_config(flags),
        custom_template_path=flags.custom_jinja_template,
    )
    await serving


if __name__ == "__main__":
    uvloop.run(main())
