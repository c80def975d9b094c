import ast

import pytest

from bench.errors import InputError
from bench.spec import Sweep, Tune, parse


def variants(text, kind="metric", choice=Sweep):
    return [(str(spec), settings) for spec, settings in parse(text, kind).variants(choice)]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("l2norm|pca( dim = 80 )", "l2norm | pca(dim=80)"),
        ("  L2norm |\n PCA(Dim=80, whiten=true)", "l2norm | pca(dim=80, whiten=True)"),
        ("histogram(grid=(4,4), bins=8)", "histogram(bins=8, grid=(4, 4))"),
        ("lbp(method=uniform)", "lbp(method='uniform')"),
        ("raw()", "raw"),
        ("fuse(hog,lbp|sqrt)", "fuse(hog, lbp | sqrt)"),
        ("pca(dim=tune(1,2))", "pca(dim=tune(1, 2))"),
    ],
)
def test_a_spec_has_one_spelling_which_parses_back(typed, written):
    assert str(parse(typed, "representation")) == written
    assert str(parse(written, "representation")) == written


def test_a_list_is_a_sweep_and_a_tuple_is_one_value():
    assert variants("mahalanobis(dim=[16, 32])") == [
        ("mahalanobis(dim=16)", {"mahalanobis.dim": 16}),
        ("mahalanobis(dim=32)", {"mahalanobis.dim": 32}),
    ]
    assert len(variants("lbp(radius=(1, 2, 3), grid=(4, 4))", "representation")) == 1
    assert len(variants("lda(pca=range(10, 40, 10), dim=[1, 2]) | cosine")) == 6


def test_tuned_values_stay_open_in_a_sweep():
    assert [text for text, _ in variants("lda(pca=[8, 9], dim=tune(1, 2))")] == [
        "lda(pca=8, dim=tune(1, 2))",
        "lda(pca=9, dim=tune(1, 2))",
    ]


def test_choices_inside_nested_steps_are_expanded_and_named_apart():
    found = variants("fuse(pca(dim=tune(1, 2)), pca(dim=tune(3)))", "representation", Tune)
    assert found == [
        ("fuse(pca(dim=1), pca(dim=3))", {"pca.dim": 1, "pca.dim#2": 3}),
        ("fuse(pca(dim=2), pca(dim=3))", {"pca.dim": 2, "pca.dim#2": 3}),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("l2nrom", "Did you mean 'l2norm'"),
        ("pca(dims=3)", "Did you mean 'dim'"),
        ("raw(dim=3)", "takes none"),
        ("cosine", "is a metric, not a representation"),
        ("histogram(grid=4)", r"grid=4\) is not valid.*tuple"),
        ("histogram(grid=[4, 4])", r"grid=4\) is not valid"),
        ("pca(dim=0)", "greater than 0"),
        ("pca(dim=2.5)", "integer"),
        ("pca(dim=True)", "integer"),
        ("pca(dim=[4, -1])", "dim=-1"),
        ("pca(dim=[])", "no values"),
        ("pca(dim=tune())", "no values"),
        ("pca(80)", "by name"),
        ("pca(dim=1, DIM=2)", "twice"),
        ("pca(dim=80", "Cannot read"),
        ("raw |", "Cannot read"),
        ("raw, pca", "Cannot read"),
        ("pca(dim=2**99)", "Cannot read"),
        ("pca(**{})", "Cannot read"),
        ("", "empty"),
        ("pca(dim=range(1, 9999999999999))", "combinations"),
        ("raw | " * 1000 + "raw", "limited to"),
    ],
)
def test_a_bad_spec_names_its_fault(text, message):
    with pytest.raises(InputError, match=message):
        parse(text, "representation")


def test_a_spec_is_never_evaluated(tmp_path):
    marker = tmp_path / "evaluated"
    with pytest.raises(InputError):
        parse(f"pca(dim=open({str(marker)!r}, 'w'))", "representation")
    assert not marker.exists()


@pytest.mark.parametrize("quote", "'\"")
@pytest.mark.parametrize(
    "path",
    [r"C:\Users\new\table.onnx", r"models\arcface.onnx", r"\\server\b\x.onnx", "D:\\nets\\", "a|b"],
)
def test_a_windows_path_is_taken_as_typed(path, quote):
    for typed in (f"{quote}{path}{quote}", repr(path)):
        spec = parse(f"onnx(file={typed}) | l2norm", "representation")
        assert spec.steps[0].arguments == {"file": path}
        assert parse(str(spec), "representation") == spec


@pytest.mark.parametrize("path", ["a.onnx", "/m/v1.2/a-b.onnx", r"C:\new\a.onnx", "~/a", "1.onnx"])
def test_a_path_with_no_space_needs_no_quotes(path):
    spec = parse(f"onnx(file={path}) | l2norm", "representation")
    assert spec.steps[0].arguments == {"file": path}


@pytest.mark.parametrize("typed", [r"r'C:\\a\b'", r"'\t'", r"'it\'s'", r"'caf\u00e9'", '"it\'s"'])
def test_what_is_no_path_is_read_as_python_does(typed):
    [step] = parse(f"onnx(output={typed})", "representation").steps
    assert step.arguments["output"] == ast.literal_eval(typed)


NAMES = ["arcface", "vgg-2", "vgg", "512d", "my net.v1", "2", "007", "lambda", "pca", "é"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", ["{}", "{} | pca(dim=2)", "fuse(lbp(grid=(2, 2)), {} | sqrt)"])
def test_any_name_of_embeddings_can_start_a_representation(name, form):
    spec = parse(form.format(name), "representation", NAMES)
    assert str(spec) == form.format(name)
    assert [step.component.name for step in spec.walk() if step.component.stored] == [name]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("l2norm | magface", "must come first"),
        ("mirror(magface)", "must come first"),
        ("sqrt | fuse(magface, raw)", "must come first"),
        ("magface(dim=3)", "takes no arguments"),
        ("magfcae", "The embeddings are: magface"),
        ("mirror(" * 7 + "raw" + ")" * 7, "nested at most"),
    ],
)
def test_embeddings_in_the_wrong_place_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse(text, "representation", ["magface"])


def test_names_of_embeddings_last_for_one_call():
    assert str(parse("MagFace", "representation", ["magface"])) == "magface"
    assert parse("arcface", "representation", ["ArcFace"]).models == ["ArcFace"]
    with pytest.raises(InputError, match="Unknown"):
        parse("magface", "representation")
