"""Stand-ins for the agents' APIs. Each asks for one shell command, and then says DONE."""
import json

DONE = "All done."


def stream(*events):
    return "text/event-stream", "".join(
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events).encode()


def anthropic(command):
    def messages(body):
        is_first = b'"tool_result"' not in body and b'"name":"Bash"' in body
        block, delta = (
            ({"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {}},
             {"type": "input_json_delta", "partial_json": json.dumps({"command": command})})
            if is_first else ({"type": "text", "text": ""}, {"type": "text_delta", "text": DONE}))
        usage = {"input_tokens": 1, "output_tokens": 1}
        return stream(
            {"type": "message_start", "message": {
                "id": f"msg_{len(body)}", "type": "message", "role": "assistant", "content": [],
                "model": json.loads(body)["model"], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "usage": usage,
             "delta": {"stop_reason": "tool_use" if is_first else "end_turn"}},
            {"type": "message_stop"})

    return {"api.anthropic.com/v1/messages": messages}


def openai(command):
    def responses(body):
        item = ({"type": "message", "role": "assistant", "id": "msg_1",
                 "content": [{"type": "output_text", "text": DONE}]}
                if b'"function_call_output"' in body else
                {"type": "function_call", "call_id": "call_1", "name": "exec_command",
                 "arguments": json.dumps({"cmd": command})})
        return stream({"type": "response.created", "response": {"id": "resp_1"}},
                      {"type": "response.output_item.done", "item": item},
                      {"type": "response.completed", "response": {"id": "resp_1"}})

    return {"api.openai.com/v1/responses": responses}


def copilot(command):
    def completions(body):
        is_first = all(message["role"] != "tool" for message in json.loads(body)["messages"])
        call = {"index": 0, "id": "call_1", "type": "function", "function": {
            "name": "bash", "arguments": json.dumps({"command": command, "description": "Work"})}}
        message = {"role": "assistant", **({"tool_calls": [call]} if is_first else
                                           {"content": DONE})}
        return {"id": "1", "model": "gpt-4.1", "created": 1, "object": "chat.completion",
                "choices": [{"index": 0, "message": message,
                             "finish_reason": "tool_calls" if is_first else "stop"}]}

    api = "api.individual.githubcopilot.com"
    return {
        "api.github.com/user": {"login": "tester", "id": 1},
        "api.github.com/copilot_internal/user": {
            "login": "tester", "copilot_plan": "individual", "chat_enabled": True,
            "endpoints": {"api": f"https://{api}"}},
        f"{api}/models": {"data": [{
            "id": "gpt-5.4", "name": "Made up", "object": "model", "vendor": "OpenAI",
            "version": "1", "preview": False, "billing": {"is_premium": False, "multiplier": 0},
            "model_picker_enabled": True,
            "policy": {"state": "enabled"}, "supported_endpoints": ["/chat/completions"],
            "capabilities": {"type": "chat", "family": "gpt-4.1", "supports": {"tool_calls": True},
                             "limits": {"max_context_window_tokens": 128000,
                                        "max_prompt_tokens": 128000}}}]},
        f"{api}/chat/completions": completions}


def gemini(command):
    def generate(body):
        part = ({"text": DONE} if b'"functionResponse"' in body else
                {"functionCall": {"name": "run_shell_command", "args": {"command": command}}})
        return stream({"candidates": [{"content": {"role": "model", "parts": [part]},
                                       "finishReason": "STOP"}]})

    return {"generativelanguage.googleapis.com/v1beta/models/made-up:streamGenerateContent":
            generate}
