"""The example in examples/helpdesk, run as its documentation says."""

import os
import subprocess
import sys
from pathlib import Path

from script import Call, Request, Turn
from upstream import serving

EXAMPLE = Path(__file__).parents[2] / "examples" / "helpdesk"
REQUEST = "给订单 A1001 退款 59 元"
REFUND = Call("refund_order", {"order_id": "A1001", "amount": 59})
RAN = '[refund_order {"order_id": "A1001", "amount": 59}]'
DONE = "已退款。"
REFUSED = "请联系人工客服。"


def model(request: Request) -> Turn:
    if REFUND.name not in request.tools:
        return Turn(REFUSED)
    return Turn(DONE) if request.steps else Turn(call=REFUND)


def chat(home: Path, tenant: str, *lines: str) -> str:
    """Return what the agent prints when a user of the tenant types these lines."""
    environment = {"HOME": str(home), "OPENAI_API_KEY": "test-key", "PYTHONUTF8": "1"}
    with serving(model) as upstream:
        command = [os.environ["BINARY"], "run", "--config=config.yaml", f"--upstream=openai={upstream.url}/v1", "--"]
        command += [sys.executable, "agent.py", f"--tenant={tenant}"]
        return subprocess.check_output(command, cwd=EXAMPLE, env=environment, input="\n".join(lines), encoding="utf-8")


def test_a_refund_waits_for_a_yes(tmp_path: Path) -> None:
    before, after = chat(tmp_path, "staff", REQUEST, "确认").split(RAN)
    assert "```toolsift-confirm" in before and "amount: 59" in before
    assert after.strip() == DONE


def test_a_customer_cannot_refund(tmp_path: Path) -> None:
    assert chat(tmp_path, "customer", REQUEST).strip() == REFUSED
