import csv
import gzip
import io
import json
import runpy
import sys
from pathlib import Path

import dendropy
import mido
import naive_compression as naive
import numpy as np
import polars as pl
import pytest
from helpers import python
from hypothesis import given
from hypothesis import strategies as st

from induce import InputError, NCDClassifier, compare_files, load, ncd, ncd_matrix, rank_files
from induce.formats.fasta import looks_like_fasta, read_fasta
from induce.formats.midi import read_notes
from induce.formats.source import Source

EXAMPLES = Path(__file__).parents[2] / "examples"


def fasta(name, sequence, width=70):
    lines = [sequence[i : i + width] for i in range(0, len(sequence), width)]
    return "\n".join([f">{name} made up", *lines, ""])


def other_strand(sequence):
    return "".join(dict(zip("ACGT", "TGCA", strict=True))[base] for base in reversed(sequence))


@pytest.fixture
def folder(tmp_path, genomes):
    (tmp_path / "dna").mkdir()
    for name, sequence in genomes.items():
        (tmp_path / "dna" / f"{name}.fasta").write_text(fasta(name, sequence))
    return tmp_path / "dna"


@pytest.fixture
def compare(induce):
    def run(*arguments):
        status, out, notices = induce("compare", *arguments, "--json")
        assert status == 0, notices
        return json.loads(out) | {"notices": notices}

    return run


def test_the_report(induce, folder, compare):
    status, out, _ = induce("compare", folder, "--k", 3)
    assert status == 0
    assert "Compared 5 files as sequence" in out
    assert "S(T) = 1\n" in out
    items = compare(folder, "--k", 3)["items"]
    assert [item["nearest"] for item in items[:4]] == ["a2", "a1", "b2", "b1"]
    a1, a2, b1, b2, far = (item["group"] for item in items)
    assert a1 == a2 != b1 == b2 != far != a1


def test_the_evidence_is_recomputed(write, compare, prose):
    texts = [prose[9000 * i :][:2000] for i in range(4)]
    paths = [write(text, f"{i}.txt") for i, text in enumerate(texts)]
    for compressor in "auto", "bzip2":
        result = compare(*paths, "--compressor", compressor)
        assert result["matrix"] == ncd_matrix(texts, compressor).tolist()
        assert result["evidence"]["self_distance"] == max(ncd(x, x, compressor) for x in texts)


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a1.fasta", lambda s: fasta("x", s.lower(), 13).encode()),
        ("a1.FA", lambda s: fasta("x", other_strand(s)).encode()),
        ("a1.txt", lambda s: fasta("x", s).replace("\n", "\r\n").encode("utf-8-sig")),
        ("a1.fna", lambda s: fasta("x", s.replace("T", "U")).replace("\n", "\r").encode()),
        ("a1.fasta.gz", lambda s: gzip.compress(fasta("x", s).encode())),
        ("a1.fas", lambda s: ("\n;note\n" + fasta("x", s.replace("GA", "G--A")) + "\n").encode()),
        ("a1.fa", lambda s: s.encode()),
        ("a1.fa", lambda s: (fasta("x", s[:999]) + fasta("y", other_strand(s[999:]))).encode()),
    ],
)
def test_fasta_as_people_save_it(folder, compare, genomes, name, saved):
    clean = compare(folder)
    (folder / "a1.fasta").unlink()
    (folder / name).write_bytes(content := saved(genomes["a1"]))
    for litter in ".DS_Store", "._a1.fasta", "Thumbs.db":
        (folder / litter).write_bytes(b"litter")
    found = compare(folder)
    assert (found["names"], found["notices"]) == (clean["names"], "")
    tolerance = 0.03 if content.count(b">") == 2 else 0  # its records may swap places
    np.testing.assert_allclose(found["matrix"], clean["matrix"], rtol=0, atol=tolerance)


def test_a_lone_file_splits_by_record(folder, write, compare, genomes, induce):
    joined = write("".join(fasta(*record) for record in genomes.items()), "all.fasta")
    assert compare(joined)["matrix"] == compare(folder)["matrix"]
    assert compare(joined)["names"] == list(genomes)
    assert compare(joined, folder / "far.fasta")["names"] == ["all", "far"]
    assert len(set(compare(joined, folder, "--per", "record")["names"])) == 10
    assert "only one item" in induce("compare", joined, "--per", "file")[2]
    assert compare(write("one\r\n\r\ntwo\r\n", "t.txt"), "--per", "record")["names"] == [
        "t:1",
        "t:3",
    ]


def test_proteins_are_not_turned(write):
    proteins = ["MKVLAAGIVGLLLAQWERTYSDFHPC", "MKVLATGIVGLLLAQWERTYSDFHPU"]
    path = write("".join(fasta(i, p) for i, p in enumerate(proteins)), "p.faa")
    assert [d.content.decode() for d in compare_files(path).documents] == proteins


@given(
    st.lists(st.tuples(st.text("ab >;|é"), st.text("ACGTNacgtn")), min_size=1),
    st.integers(1, 80),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \n"]),
)
def test_any_fasta_is_read_back(records, width, line_end):
    text = "".join(fasta(*record, width) for record in records).replace("\n", line_end)
    found = read_fasta(Source("f", None, text.encode(), {}))
    assert found == [(f"{h} made up".strip(), s.upper().encode()) for h, s in records]


@given(st.binary(max_size=40), st.integers(0, 60))
def test_damaged_files_are_read_or_named(damage, at):
    for read, sound in (read_fasta, b">a\nACGT\n"), (read_notes, midi([60, 62, 64])):
        try:
            read(Source("f", None, sound[:at] + damage + sound[at + len(damage) :], {}))
        except InputError as error:
            assert str(error).startswith("f")  # noqa: PT017


def test_a_quoted_message_is_not_fasta():
    assert not looks_like_fasta(b"> you wrote\nAbsolutely right, and thanks.\n")
    assert not looks_like_fasta(b"> you wrote\n> this\nAgreed\n")


def midi(notes, title="", shift=0, ticks=480, chord=()):
    track = mido.MidiTrack([mido.MetaMessage("track_name", name=title)])
    for note in notes:
        track.append(mido.Message("note_on", note=note + shift, velocity=60 + shift))
        track.append(mido.Message("note_on", note=note + shift, velocity=0, time=ticks))
    track += [mido.Message("note_on", note=note) for note in chord]
    mido.MidiFile(tracks=[track], ticks_per_beat=ticks).save(file=(file := io.BytesIO()))
    return file.getvalue()


def test_midi_is_its_intervals(write):
    tune = [60, 62, 64, 60]
    paths = [
        write(midi(tune, "Bach"), "a.mid"),
        write(midi(tune, "Chopin", shift=5, ticks=96), "b"),
        write(midi([60], chord=[67, 64]), "c.MID"),
    ]
    found = [list(document.content) for document in compare_files(paths).documents]
    assert found == [[66, 66, 60], [66, 66, 60], [68, 128 + 67]]
    assert b"Bach" in compare_files(paths, raw=True).documents[0].content


def test_unreadable_files_are_named_and_empty_ones_kept(folder, compare, induce):
    (folder / "empty.fasta").touch()
    (folder / "cut.mid").write_bytes(midi([60, 62])[:-9])
    (folder / "bad.fasta").write_text(">x\nACGT\nAC?T\n")
    (folder / "gone.fasta").symlink_to("nowhere")
    result = compare(folder)
    assert [Path(path).stem for path in result["left_out"]] == ["bad", "cut", "gone"]
    for notice in (
        "bad.fasta, line 3: '?'",
        "cut.mid: this is not MIDI",
        "gone.fasta: No",
        "'empty'",
    ):
        assert notice in result["notices"]
    assert result["matrix"][4] == [1, 1, 1, 1, 0, 1]
    assert (result["items"][4]["nearest"], result["items"][0]["nearest"]) == (None, "a2")
    status, _, notices = induce("compare", folder / "a1.fasta", folder / "cut.mid")
    assert (status, "cut.mid" in notices) == (2, True)


def test_files_that_are_read_in_different_ways_get_a_notice(folder, compare):
    (folder / "README.md").write_text("These are made up.")
    assert "README.md as bytes" in compare(folder)["notices"]


def test_files_of_one_name_are_told_apart(tmp_path, compare):
    for path in "x/a.txt", "x/a.md", "x/b.txt", "y/b.txt", "y/c.txt":
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(path)
    assert compare("x", "y", "y/c.txt")["names"] == ["a.md", "a.txt", "x/b", "y/b", "c"]


@pytest.mark.parametrize(
    "table",
    [
        "file\tgroup\tname\ndna/a1.fasta\ta\tAnn\ndna/a2.fasta\ta\tAmy B\n",
        "a1\tAnn\na2\tAmy B\n",
        "\ufeffMy samples\t\r\n\r\nID\tSpecies\r\nA1.FASTA\tAnn\r\nC:\\old\\a2.fa\tAmy B\r\n",
        "label,accession\nAnn,a1\nAmy B,a2\nNobody,z9\n",
    ],
)
def test_names(folder, compare, table):
    (folder / "names.tsv").write_bytes(table.encode())
    result = compare(folder, "--names", folder / "names.tsv")
    assert result["names"] == ["Ann", "Amy B", "b1", "b2", "far"]
    assert "no label for 3 items" in result["notices"]


@pytest.mark.parametrize(
    ("items", "row", "names"),
    [
        ("x y z", "x/genome.fa", ["Human", "y/genome", "z/genome"]),
        ("x y z", "/old/x/genome.fa", ["Human", "y/genome", "z/genome"]),
        ("y --query x/genome.fa", "x/genome.fa\tHuman\ny/other.fa", None),
        ("y z", "gone/genome.fa", None),
    ],
)
def test_a_row_labels_no_other_file(tmp_path, write, induce, compare, items, row, names):
    for name in "xyz":
        (tmp_path / name).mkdir()
        write(fasta("chr", "ACGTTGA"), f"{name}/genome.fa")
    arguments = *items.split(), "--names", write(f"file\tname\n{row}\tHuman\n", "n.tsv")
    if names:
        result = compare(*arguments)
        assert (result["names"], "no label for 2 items" in result["notices"]) == (names, True)
    else:
        assert "no column names the files" in induce("compare", *arguments)[2]


def test_the_more_exact_column_holds_the_keys(write, compare, induce):
    paths = [write(f"text {i}", f"{i}.txt") for i in (1, 2, 3, 10)]
    table = "id,file,name\n3,1.txt,a\n1,2.txt,b\n10,3.txt,c\n2,10.txt,d\n"
    assert compare(*paths, "--names", write(table, "n.csv"))["names"] == list("abcd")
    tied = write(table.replace(".txt", ""), "n.csv")
    assert "'id' and 'file' name the items equally" in induce("compare", *paths, "--names", tied)[2]
    agreed = write("id,file,name\n1,1,a\n2,2,b\n3,3,c\n10,10,d\n", "n.csv")
    assert compare(*paths, "--names", agreed)["names"] == list("abcd")


def test_ids_that_differ_in_case_are_different_items(write, compare):
    records = write(fasta("abc", "ACGTAC") + fasta("ABC", "GGCTAA"), "r.fa")
    table = write("id\tname\nabc\tlow\nABC\thigh\n", "n.tsv")
    assert compare(records, "--names", table)["names"] == ["low", "high"]


def test_only_an_extension_is_cut_from_a_name(write, compare):
    files = "NC_1.1", "Mr. Smith", "NC_2.1.txt", "v1.2.GZ", "b.txt.gz", "c.mp3", "d.7z"
    paths = [write(gzip.compress(b"text") if "gz" in f.lower() else "text", f) for f in files]
    assert compare(*paths)["names"] == ["NC_1.1", "Mr. Smith", "NC_2.1", "v1.2", "b", "c", "d"]


def test_the_formula_guard_keeps_names_apart(write, induce):
    paths = [write(name, name) for name in ("=a.txt", "'=a.txt", "b.txt")]
    header, *rows = csv.reader(induce("compare", *paths, "--as", "csv")[1].splitlines())
    assert header[1:] == [row[0] for row in rows] == ["'=a", "''=a", "b"]


def test_the_query_is_one_thing_and_no_item(folder, compare, write, genomes):
    query = "--query", folder / "b1.fasta"
    assert compare(*sorted(folder.iterdir()), *query) == compare(folder, *query)
    both = write(fasta("p", genomes["a1"]) + fasta("q", genomes["b1"]), "q.fa")
    assert "2 records are joined" in compare(folder, "--query", both)["notices"]


def test_labels_that_recur_keep_their_files_names(folder, compare, write):
    table = write("file\tgroup\tname\na1\tape\tAnn\na2\tape\tAmy\nfar\tfish\tFay\n", "n.tsv")
    names = compare(folder, "--names", table, "--label", "group")["names"]
    assert names == ["ape (a1)", "ape (a2)", "b1", "b2", "fish"]


def test_every_output(folder, compare, write, tmp_path, induce):
    labels = ["=1+1", "it's (a)", "it's [a]", 'say "x"', "item"]
    rows = pl.DataFrame({"file": ["a1", "a2", "b1", "b2", "far"], "name": labels})
    names = "--names", write(rows.write_csv(separator="\t"), "n.tsv")
    outputs = [part for name in ("t.nwk", "t.dot", "d.phy", "d.csv") for part in ("--out", name)]
    result = compare(folder, *names, *outputs, "--items", "i.tsv", "--k", 2, "--save", "m")
    tree = dendropy.Tree.get(path=tmp_path / "t.nwk", schema="newick")
    assert sorted(taxon.label for taxon in tree.taxon_namespace) == sorted(labels)
    count, *lines = map(str.split, (tmp_path / "d.phy").read_text().splitlines())
    assert (count, len({line[0] for line in lines})) == (["5"], 5)
    np.testing.assert_allclose(np.array(lines)[:, 1:].astype(float), result["matrix"], atol=1e-6)
    matrix = np.array(list(csv.reader((tmp_path / "d.csv").read_text().splitlines())))
    assert matrix[1:, 0].tolist() == matrix[0, 1:].tolist() == ["'=1+1", *labels[1:]]
    assert matrix[1:, 1:].astype(float).tolist() == result["matrix"]
    assert set(pl.read_csv(tmp_path / "i.tsv", separator="\t")["group"]) == {1, 2}
    assert load(tmp_path / "m").to_newick() == result["newick"]
    assert induce("show", "m", "--as", "dot")[1] == (tmp_path / "t.dot").read_text()
    assert induce("show", "m", "--as", "newick")[1] == (tmp_path / "t.nwk").read_text()
    for form, name in ("newick", "t.nwk"), ("phylip", "d.phy"), ("csv", "d.csv"):
        assert induce("compare", folder, *names, "--as", form)[1] == (tmp_path / name).read_text()


def test_a_query(folder, compare, write, genomes, tmp_path):
    row = compare(folder)["matrix"][2]
    items = compare(folder, "--query", folder / "b1.fasta")["items"]
    assert [item["ncd"] for item in items] == sorted(row)[1:]
    turned = write(fasta("q", other_strand(genomes["b1"])), "q.fa")
    compare(folder, "--query", turned, "--out", "r.csv")
    assert pl.read_csv(tmp_path / "r.csv")["name"][:2].to_list() == ["b1", "b2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("dna --out dna/old.csv", "is an input"),
        ("dna dna/../n.tsv --out n.tsv", "is an input"),
        ("dna --out dna/new.csv", "Write it outside that folder"),
        ("dna --save dna/../dna/new", "Write it outside that folder"),
        ("dna --json --as newick", "each say what to print"),
        ("dna --names n.tsv --items n.tsv", "is an input"),
        ("dna --save n.tsv", "not a saved model"),
        ("dna --out a.csv --items a.csv", "a file each"),
        ("dna --out tree.png", "end the name in"),
        ("dna --query dna/a1.fasta --k 2", "ranking, not a tree"),
        ("dna --k 9", "from 1 to the 6 items"),
        ("dna --names n.tsv", "no column names the files"),
        ("dna --label x", "Add --names"),
        ("dna --time-limit 1e-9", "cut short by the time limit"),
        ("dna --compressor rar", "no compressor 'rar'"),
        ("dna missing", "missing: No such file"),
        ("n.tsv", "only one item"),
    ],
)
def test_bad_input(folder, induce, write, arguments, message):
    kept = [write("x\ty\n1\t2\n", name) for name in ("n.tsv", "dna/old.csv")]
    status, out, notices = induce("compare", *arguments.split())
    assert (status, out) == (2, "")
    assert message in notices
    assert [path.read_text() for path in kept] == ["x\ty\n1\t2\n"] * 2


def test_commands_import_only_what_they_use(folder):
    code = """
        import contextlib, io, sys
        from induce.cli import main
        with contextlib.redirect_stdout(io.StringIO()):
            import induce.workflows.learners
            assert "induce.compression.model" not in sys.modules
            main(["compare", sys.argv[1]])
        print(sorted({"sklearn", "mido", "zstandard", "pyppmd"} & set(sys.modules)))
    """
    assert python(code, folder) == "[]"


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / f"{name}.py"))
        return capsys.readouterr().out

    return run


def test_the_examples(example, folder, tmp_path):
    letters, music = tmp_path / "letters", tmp_path / "music"
    assert "has 13 of the 13 true branches" in example("chain_letters", letters)
    assert ": baaa, baab, baba, babb, bbaa, bbab, bbba, bbbb\n" in example("languages", letters, 2)
    assert example("novels", letters, letters / "abab.txt").split()[1] == "abaa"
    assert "S(T)" in example("novels", letters)
    assert example("viruses", folder, folder / "b1.fasta").split("\n")[3].split()[0] == "b2"
    music.mkdir()
    for step in 1, 2, 3:
        (music / f"{step}.mid").write_bytes(midi(range(40, 90, step)))
    assert "3 files as notes" in example("music", music, 2)


def test_a_stub_does_not_cut_the_novels_short(example, tmp_path):
    example("chain_letters", letters := tmp_path / "letters")
    tree = example("novels", letters)
    (letters / "empty.txt").touch()
    (letters / "note.txt").write_text("To read.")
    assert example("novels", letters) == tree


@pytest.mark.parametrize("name", ["novels", "music", "viruses", "languages"])
def test_an_example_names_a_missing_folder(example, name):
    with pytest.raises(SystemExit, match="nowhere"):
        example(name, "nowhere")


def test_the_public_sets(public):
    """The figures to beat are those of bzip2."""
    bzip2 = {"mammals": 24, "fish": 21, "viruses": 39, "languages": 48, "novels": 19}
    right, trees = {}, {}
    for name in [*bzip2, "music"]:
        labels = pl.read_csv(public / name / "labels.tsv", separator="\t")
        trees[name] = compare_files([public / name / file for file in labels["file"]]).tree
        right[name] = naive.nearest_right(trees[name].distances, labels["group"].to_list())
    assert right.pop("music") >= 18
    assert all(right[name] >= bzip2[name] - 1 for name in bzip2), right
    assert sum(right.values()) > sum(bzip2.values())
    viruses = public / "viruses/files"
    nearest = rank_files(viruses / "MN908947.fasta", viruses).items()[:2]
    assert {item["name"] for item in nearest} == {"MG772933", "MG772934"}
    how = {
        "schema": "newick",
        "taxon_namespace": dendropy.TaxonNamespace(),
        "preserve_underscores": True,
        "rooting": "force-unrooted",
    }
    ours = dendropy.Tree.get(data=trees["fish"].to_newick(), **how)
    reference = dendropy.Tree.get(path=public / "fish/reference.newick", **how)
    assert dendropy.calculate.treecompare.symmetric_difference(ours, reference) <= 4


def test_reuters(public):
    def read(part):
        lines = gzip.decompress((public / f"text/r8/{part}.tsv.gz").read_bytes()).decode()
        return list(zip(*(line.split("\t") for line in lines.splitlines()), strict=True))[::-1]

    assert NCDClassifier().fit(*read("train")).score(*read("test")) >= 0.93
