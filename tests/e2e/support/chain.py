"""The log's hashes and signatures as docs/log.md gives them, with none of Picket's code."""
import ctypes
import hashlib
import json

ORIGIN = "0" * 64

sodium = ctypes.CDLL("libsodium.so.23")


def segment_name(seq):
    return f"{seq:020}.v1.jsonl"


def compact(event):
    return json.dumps(event, separators=(",", ":"), ensure_ascii=False)


def seal(before, text):
    """An event's JSON with its hash added, and that hash."""
    digest = hashlib.sha256((before + text[:-1]).encode()).hexdigest()
    return f'{text[:-1]},"hash":"{digest}"}}', digest


def checkpoint(seed, first, through, head):
    public, secret, signature = map(ctypes.create_string_buffer, (32, 64, 64))
    statement = f"picket checkpoint 1 {first} {through} {head}".encode()
    sodium.crypto_sign_seed_keypair(public, secret, seed)
    sodium.crypto_sign_detached(signature, None, statement, ctypes.c_ulonglong(len(statement)),
                                secret)
    return {"first": first, "through": through, "head": head, "key": public.raw.hex(),
            "signature": signature.raw.hex()}


def rewrite(directory, change, seed=None):
    """Calls `change` on each event and makes the hashes fit; with a seed, the signatures too."""
    head = None
    for path in sorted(directory.glob("*.jsonl")):
        lines = []
        for event in map(json.loads, path.read_bytes().splitlines()):
            head = head or event.get("checkpoint", {}).get("head", ORIGIN)
            del event["hash"]
            change(event)
            if seed and "checkpoint" in event:
                event["checkpoint"] = checkpoint(seed, event["checkpoint"]["first"],
                                                 event["seq"] - 1, head)
            line, head = seal(head, compact(event))
            lines.append(line + "\n")
        path.write_text("".join(lines))
