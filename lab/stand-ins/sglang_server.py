"""SGLang's own server, with the scripted model in place of the scheduler's GPU loop. It takes SGLang's flags.

SGLang's own code still checks for a stop, makes the grammar masks and sends the output.
"""

import multiprocessing
import sys
import time
from concurrent.futures import Future
from multiprocessing.connection import Connection
from typing import Any

from sglang.srt import runtime_context
from sglang.srt.configs.model_config import ModelConfig
from sglang.srt.constrained.base_grammar_backend import InvalidGrammarObject, create_grammar_backend
from sglang.srt.entrypoints.http_server import launch_server
from sglang.srt.managers import io_struct
from sglang.srt.managers.req import Req
from sglang.srt.managers.req_types import FINISH_ABORT
from sglang.srt.managers.scheduler_components.ipc_channels import SchedulerIpcChannels
from sglang.srt.managers.scheduler_components.output_streamer import SchedulerOutputStreamer
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.server_args import PortArgs, ServerArgs, prepare_server_args
from sglang.srt.speculative.spec_info import SpeculativeAlgorithm
from transformers import AutoTokenizer

from speech import Mask, Speech, allows, binds, load_tokenizer

# Each field of a request that may hold a grammar, and the grammar's kind.
GRAMMARS = {"json_schema": "json", "regex": "regex", "ebnf": "ebnf", "structural_tag": "structural_tag"}


class Scheduler:
    def __init__(self, args: ServerArgs, ports: PortArgs) -> None:
        self.model = ModelConfig.from_server_args(args)
        self.plain_tokenizer = load_tokenizer(args.model_path)
        self.tokenizer = AutoTokenizer.from_pretrained(args.model_path)
        self.tokenizer.additional_stop_token_ids = None
        self.think_end = None
        if parser := runtime_context.get_serving().reasoning_parser:
            detector = ReasoningParser(parser, tokenizer=self.tokenizer).detector
            self.think_end = detector.get_think_end_token_ids(self.tokenizer)
        self.grammars = create_grammar_backend(
            args, self.tokenizer, self.model.vocab_size, self.model.hf_eos_token_id, self.think_end
        )
        self.channels = SchedulerIpcChannels.create(
            port_args=ports,
            is_rank_zero=True,
            skip_tokenizer_init=False,
            metrics_enabled=False,
            enable_scripted_runtime=False,
        )
        self.streamer = SchedulerOutputStreamer(
            send_to_detokenizer=self.channels.send_to_detokenizer,
            tree_cache=None,
            server_args=args,
            is_generation=True,
            spec_algorithm=SpeculativeAlgorithm.NONE,
            skip_tokenizer_init=False,
            enable_hicache_storage=lambda: False,
        )
        self.running: dict[Req, Speech] = {}

    def run(self) -> None:
        inbox = self.channels.recv_from_tokenizer
        while True:
            while not self.running or inbox.poll(0):
                self.receive(io_struct.sock_recv(inbox))
            time.sleep(max(speech.step_seconds for speech in self.running.values()))
            for request, speech in list(self.running.items()):
                self.step(request, speech)

    def receive(self, message: Any) -> None:
        if isinstance(message, io_struct.TokenizedGenerateReqInput):
            self.admit(message)
        elif isinstance(message, io_struct.BatchTokenizedGenerateReqInput):
            for each in message.batch:
                self.admit(each)
        elif isinstance(message, io_struct.AbortReq):
            for request in self.running:
                if message.abort_all or request.rid.startswith(message.rid):
                    request.request_finish(FINISH_ABORT())
        elif isinstance(message, io_struct.GetInternalStateReq):
            state = io_struct.GetInternalStateReqOutput(internal_state={})
            self.channels.send_to_tokenizer.send_output(state, message)

    def admit(self, message: io_struct.TokenizedGenerateReqInput) -> None:
        message.unwrap_pickle_fields()
        params = message.sampling_params
        room = self.model.context_len - 1 - len(message.input_ids)
        params.max_new_tokens = room if params.max_new_tokens is None else min(params.max_new_tokens, room)
        request = Req(
            message.rid,
            message.input_text,
            message.input_ids,
            params,
            stream=message.stream,
            return_logprob=message.return_logprob,
            require_reasoning=message.require_reasoning,
            eos_token_ids=self.model.hf_eos_token_id,
            vocab_size=self.model.vocab_size,
            http_worker_ipc=message.http_worker_ipc,
        )
        request.tokenizer = self.tokenizer
        grammar = {kind: text for field, kind in GRAMMARS.items() if (text := getattr(params, field)) is not None}
        if grammar:
            self.constrain(request, next(iter(grammar.items())))
        self.running[request] = Speech(
            self.plain_tokenizer, self.tokenizer.eos_token_id, message.input_ids, grammar, binds(self.mask(request))
        )

    def constrain(self, request: Req, source: tuple[str, str]) -> None:
        key = self.grammars.get_request_grammar_key(source, input_ids=request.origin_input_ids, thinking_budget=None)
        grammar, _ = self.grammars.get_cached_or_future_value(key, request.require_reasoning)
        grammar = grammar.result() if isinstance(grammar, Future) else grammar
        if isinstance(grammar, InvalidGrammarObject):
            request.set_finish_with_abort(f"Failed to compile {source[0]} grammar: {grammar.error_message}")
        else:
            request.grammar = grammar

    def mask(self, request: Req) -> Mask | None:
        if request.grammar is None:
            return None
        bits = request.grammar.allocate_vocab_mask(self.model.vocab_size, 1, "cpu").fill_(-1)
        request.grammar.fill_vocab_mask(bits, 0)
        words: Mask = bits[0].tolist()
        return words

    def accept(self, request: Req, tokens: list[int]) -> None:
        for token in tokens:
            if (mask := self.mask(request)) is None:
                return
            if not allows(mask, token):
                request.request_finish(FINISH_ABORT("The grammar forbids what the scripted model says.", 500))
                return
            request.grammar.accept_token(token)

    def step(self, request: Req, speech: Speech) -> None:
        tokens = speech.next_step(self.mask(request))
        self.accept(request, tokens)
        request.output_ids.extend(tokens)
        if request.return_logprob:
            # The scripted model is sure of every token.
            request.logprob.output_token_logprobs_idx += tokens
            request.logprob.output_token_logprobs_val += [0.0] * len(tokens)
            request.logprob.output_top_logprobs_idx += [[token] for token in tokens]
            request.logprob.output_top_logprobs_val += [[0.0] for _ in tokens]
        if request.require_reasoning and self.think_end:
            request.update_reasoning_tokens(tokens, self.think_end)
        request.update_finish_state(len(tokens))
        self.streamer.stream_output([request], request.return_logprob)
        if request.finished():
            del self.running[request]


def run_scheduler(
    args: ServerArgs, ports: PortArgs, _gpu: int, _tp: int, _pp: int, _dp: int, parent: Connection, *_: Any, **__: Any
) -> None:
    ranks = runtime_context.SpawnRanks(world_rank=0, dp_rank=None, gpu_id=0)
    runtime_context.publish(args, role="scheduler", ranks=ranks)
    scheduler = Scheduler(args, ports)
    size = scheduler.model.context_len
    limits = {"max_total_num_tokens": size, "max_req_len": size - 1, "max_req_input_len": size - 6}
    times = {"load_weight": 0, "kv_cache_allocation": 0, "scheduler_e2e": 0, "cuda_graph": {}}
    parent.send({"status": "ready", "startup_time": times, **limits})
    scheduler.run()


def main() -> None:
    # SGLang would spawn its two other processes, and each would import it again. With no GPU, a fork is safe.
    multiprocessing.set_start_method("fork")
    multiprocessing.set_start_method = lambda method, force=False: None
    args = prepare_server_args(sys.argv[1:])
    args.resolve_once()
    launch_server(args, run_scheduler_process_func=run_scheduler)


if __name__ == "__main__":
    main()
