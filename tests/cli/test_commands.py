import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from helpers import orders, python, run_sql


@pytest.fixture
def fitted(induce):
    orders().write_csv("orders.csv")
    orders(30, seed=1).write_csv("new.csv")
    status, out, notices = induce(
        "fit", "orders.csv", "--learner=c45", "--target", "late", "--save", "m.induce"
    )
    assert status == 0
    return out, notices


def test_fit_reports_what_it_read_learned_and_measured(fitted):
    out, notices = fitted
    for part in [
        "Learned from 400 rows",
        "date      ordered",
        "left out  order_id (an identifier)",
        "weekday(ordered) > Fri: yes",
        "(95% interval",
        "Baseline",
        "precision  recall",
        "actual \\ predicted",
        "rests on most",
    ]:
        assert part in out
    assert "left out 'order_id'" in notices


def test_json(induce, fitted):
    options = (
        "--test",
        "new.csv",
        "--set",
        "max-depth=1",
        "--set",
        "prune=False",
        "--type",
        "discount=Category",
    )
    result = json.loads(
        induce("fit", "orders.csv", "--learner=c45", "--target", "late", "--json", *options)[1]
    )
    assert (result["learner"], result["rows"], result["scores"]["rows"]) == ("c45", 400, 30)
    assert (result["columns"]["discount"], result["evidence"]["nodes"]) == ("category", 3)
    assert result["accuracy"] == result["scores"]["accuracy"]
    assert json.loads(induce("evaluate", "m.induce", "new.csv", "--json")[1])["accuracy"] == 1
    assert json.loads(induce("show", "m.induce", "--json")[1])["explanation"].startswith("weekday")
    assert len(json.loads(induce("predict", "m.induce", "new.csv", "--json")[1])) == 30


def test_predict_show_and_evaluate(induce, fitted, monkeypatch):
    status, out, _ = induce("predict", "m.induce", "new.csv", "--keep", "ORDER_ID")
    result, new = pl.read_csv(out.encode()), orders(30, seed=1)
    assert (status, result.columns) == (0, ["prediction", "p_no", "p_yes", "order_id"])
    assert result["order_id"].equals(new["order_id"])
    sql = induce("show", "m.induce", "--as", "sql", "--table", "orders")[1]
    assert (
        run_sql(sql, new, table="orders") == result["prediction"].to_list() == new["late"].to_list()
    )
    assert "Accuracy 100.0%" in induce("evaluate", "m.induce", "new.csv")[1]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("new.csv").read_bytes())))
    assert induce("predict", "m.induce", "-", "--keep", "order_id")[1] == out


@pytest.mark.parametrize("name", ["p.csv", "p.tsv.gz", "p.parquet"])
def test_out(induce, fitted, name):
    from induce import read_table

    assert induce("predict", "m.induce", "new.csv", "--out", name)[:2] == (0, "")
    assert read_table(name)["prediction"].equals(orders(30, seed=1)["late"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit nothing.csv --target late --save m.induce", "nothing.csv: No such file"),
        ("fit . --target late", ".: Is a directory"),
        ("fit empty.csv --target late --save m.induce", "empty.csv: the file is empty"),
        ("fit orders.csv --target lat --save m.induce", "Did you mean 'late'?"),
        ("fit orders.csv --target price --save m.induce", "looks continuous"),
        ("fit orders.csv --target late --test short.csv --save m.induce", "lacks: 'price'"),
        ("fit orders.csv --target late --save orders.csv", "is an input of the job"),
        ("fit orders.csv --target late --save new.csv", "is not a saved model, so it is not"),
        ("fit orders.csv --target late --save no/m.induce", "its folder does not exist"),
        ("fit orders.csv --target late --set confidence=high", "confidence must be"),
        ("predict m.induce short.csv --out new.csv", "lacks: 'price'"),
        ("predict m.induce new.csv --out ./new.csv", "is an input of the job"),
        ("predict m.induce new.csv --out m.induce", "is an input of the job"),
        ("predict m.induce new.csv --out p.xlsx", "written as .csv"),
        ("predict m.induce new.csv --keep key", "no column 'key' to keep"),
        ("predict new.csv m.induce", "new.csv: this is not a saved model"),
        ("show cut.induce", "cut.induce: the model is damaged"),
        ("evaluate m.induce unlabelled.csv", "no column 'late'"),
    ],
)
def test_bad_input_gets_one_message_and_harms_no_file(induce, fitted, arguments, message):
    Path("empty.csv").touch()
    Path("cut.induce").write_bytes(Path("m.induce").read_bytes()[:900])
    orders().drop("price").write_csv("short.csv")
    orders().drop("late").write_csv("unlabelled.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, notices = induce(*arguments.split())
    assert (status, out, notices.count("error")) == (2, "", 1)
    assert message in notices.splitlines()[-1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_no_input_or_read_only_file_is_replaced(induce, fitted, monkeypatch):
    Path("c.names").write_text("a, b.\nx: continuous.\n")
    Path("c.data").write_text("1,a\n2,b\n" * 9)
    assert induce("fit", "c.names", "--learner=c45", "--save", "c.induce")[0] == 0
    Path("c.induce").chmod(0o444)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with Path("new.csv").open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        for arguments, message in [
            ("fit c.names --save c.data", "an input"),
            ("fit c.data --save c.names", "an input"),
            ("predict c.induce c.data --out c.names", "an input"),
            ("predict m.induce - --out new.csv", "an input"),
            ("fit c.data --save c.induce", "read-only"),
            ("predict m.induce new.csv --out c.induce", "read-only"),
        ]:
            assert message in induce(*arguments.split())[2]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_model_replaces_a_damaged_model_or_an_empty_file(induce, fitted):
    for content in Path("m.induce").read_bytes()[:900], b"":
        Path("m.induce").write_bytes(content)
        assert (
            induce("fit", "orders.csv", "--learner=c45", "--target", "late", "--save", "m.induce")[
                0
            ]
            == 0
        )


def test_a_terminal_is_given_no_commands(induce):
    pl.DataFrame(
        {"a\x1b[2J": ["\x1b]0;x\x07", "b"] * 9, "y": ["\x1b[31m\x07", "no"] * 9}
    ).write_csv("t.csv")
    for target in "y", "nothing":
        _, out, notices = induce("fit", "t.csv", "--learner=c45", "--target", target)
        assert "\\x1b[2J" in out + notices
        assert not set(out + notices) & {"\x1b", "\x07"}


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        ("--help", "numba sklearn polars numpy"),
        ("show m.induce", "numba sklearn"),
        ("fit orders.csv --target late --learner c45", "sklearn pandas"),
    ],
)
def test_a_command_imports_only_what_it_uses(fitted, arguments, unused):
    code = """
        import atexit, sys
        atexit.register(lambda: print(*sys.modules))
        from induce.cli import main
        main(sys.argv[1:])
    """
    modules = set(python(code, *arguments.split()).splitlines()[-1].split())
    assert "induce.cli" in modules
    assert not modules & set(unused.split())


def command(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-m", "induce", *arguments], **pipes, **options)


def test_the_first_run_says_that_it_compiles_and_ctrl_c_ends_it(fitted, monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    arguments = "fit", "orders.csv", "--learner=c45", "--target", "late", "--save", "other.induce"
    with command(
        *arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as run:
        assert any("compiling" in line for line in run.stderr)
        run.send_signal(signal.SIGINT)
        assert (run.wait(120), run.stderr.read()) == (130, "induce: interrupted.\n")
    assert not Path("other.induce").exists()


def test_a_closed_pipe_is_no_error(fitted):
    with command("predict", "m.induce", "orders.csv") as run:
        run.stdout.close()
        assert run.wait(120) == 0
        assert "Error" not in run.stderr.read()


def test_titanic(induce, tables):
    result = json.loads(
        induce("fit", tables / "titanic.csv", "--learner=c45", "--target", "survived", "--json")[1]
    )
    assert result["left_out"] == {
        "name": "free text",
        "ticket": "nearly unique",
        "cabin": "nearly unique",
    }
    assert result["accuracy"] > 0.78
    assert next(iter(result["importances"])) == "sex"
