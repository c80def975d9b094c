import os
import pickle
from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from threadpoolctl import threadpool_limits

import bench
from bench.detection.sessions import session
from bench.errors import InputError
from bench.representations.models.network import Network

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")


@pytest.fixture
def model(tmp_path):
    """Writes a model whose output is its input, flattened: what it was fed can be read back."""

    def write(shape=("n", 3, 6, 4), dtype=onnx.TensorProto.FLOAT, outputs=("embedding",)):
        helper = onnx.helper
        graph = helper.make_graph(
            [helper.make_node("Flatten", ["image"], [name]) for name in outputs],
            "flatten",
            [helper.make_tensor_value_info("image", dtype, shape)],
            [helper.make_tensor_value_info(name, dtype, None) for name in outputs],
        )
        path = tmp_path / f"model{len(list(tmp_path.iterdir()))}.onnx"
        opsets = [helper.make_opsetid("", 13)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
        return str(path)

    return write


@pytest.fixture
def photos():
    return np.random.default_rng(0).integers(0, 256, (5, 6, 4, 3), np.uint8)


def planes(images):
    return np.moveaxis(images, 3, 1).reshape(len(images), -1)


def test_a_stored_step_with_no_recipe_is_fed_rgb_from_0_to_255(model, features, photos):
    assert_allclose(features(f"onnx(file={model()!r})", photos), planes(photos))


def test_mean_and_scale_follow_the_models_colour_order(model, features, photos):
    spec = f"onnx(file={model()!r}, colour='bgr', mean=(1, 20, 100), scale=0.5, batch=2)"
    assert_allclose(features(spec, photos), planes((photos[..., ::-1] - [1, 20, 100]) / 2))


@pytest.mark.parametrize("dtype", ["FLOAT", "FLOAT16", "DOUBLE", "UINT8"])
@pytest.mark.parametrize("batch", [1, 3, "n"])
def test_layout_type_and_batch_are_read_from_the_model(dtype, batch, model, features, photos):
    file = model((batch, 6, 4, 3), getattr(onnx.TensorProto, dtype))
    assert_allclose(features(f"onnx(file={file!r})", photos), photos.reshape(5, -1))


def test_grey_and_colour_are_converted_both_ways(model, features, photos):
    grey = photos[..., 0]
    assert_allclose(features(f"onnx(file={model()!r})", grey), np.tile(grey.reshape(5, -1), 3))
    ours = features(f"onnx(file={model(('n', 1, 6, 4))!r})", photos)
    assert_allclose(ours, (photos @ [0.299, 0.587, 0.114]).reshape(5, -1), rtol=1e-5)


@pytest.mark.parametrize(
    ("shape", "size"), [(("n", 3, 15, 9), ""), (("n", 3, "h", "w"), ", size=(15, 9)")]
)
def test_images_are_resized_bilinearly(shape, size, model, features, photos):
    ours = features(f"onnx(file={model(shape)!r}{size})", photos).reshape(5, 3, 15, 9)
    green = Image.fromarray(photos[2, :, :, 1].astype(np.float32))
    assert_allclose(ours[2, 1], green.resize((9, 15), Image.Resampling.BILINEAR), atol=1e-3)


@pytest.mark.parametrize("training", [0, 5])
def test_every_pixel_scale_reaches_the_model_as_0_to_255(training, model, fit, photos):
    file = model()
    for X in (photos / 255, photos.astype(np.float32), photos.astype(np.uint16) * 257):
        chain = fit(f"onnx(file={file!r})", X[:training])
        assert_allclose(chain.transform(X), planes(photos), rtol=1e-5)
        assert "white" in chain.notes_[1]
    chain = fit(f"onnx(file={file!r}, white=510)", 2.0 * photos[:training])
    assert_allclose(pickle.loads(pickle.dumps(chain)).transform(2.0 * photos), planes(photos))


@pytest.mark.parametrize("threads", [1, 2])
def test_the_processs_thread_limit_is_kept(model, threads):
    import_module("scs")  # brings a BLAS built without threads, whose 1 is no limit
    path = Network.files({"file": model()})[0]
    with threadpool_limits(threads):
        options = session(path).get_session_options()
    assert options.intra_op_num_threads == threads


def save_linear(folder, weights, location="any name.bin", constant=False):
    """A model that multiplies the pixels by weights, which lie in a file of their own."""
    helper, tensor = onnx.helper, onnx.numpy_helper.from_array(np.float32(weights), "w")
    nodes = [helper.make_node("Constant", [], ["w"], value=tensor)] * constant
    nodes += [helper.make_node("Flatten", ["image"], ["x"])]
    nodes += [helper.make_node("MatMul", ["x", "w"], ["y"])]
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ("n", 1, 28, 23))
    out = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "linear", [image], [out], [tensor] * (not constant))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    (folder / location).parent.mkdir(parents=True, exist_ok=True)
    options = {"location": location, "convert_attribute": True}
    onnx.save(model, folder / "net.onnx", save_as_external_data=True, **options)
    return folder / "net.onnx", folder / location


WEIGHTS = np.random.default_rng(0).normal(size=(28 * 23, 8))


def assert_linear(spec, features, images):
    assert_allclose(features(spec, images), images.reshape(24, -1) @ WEIGHTS, atol=0.05)


@pytest.mark.parametrize(("location", "constant"), [("sub/w.bin", False), ("w", True)])
def test_changed_external_weights_are_recomputed(location, constant, tmp_path, few_faces):
    file, weights = save_linear(tmp_path, WEIGHTS, location, constant)
    images, labels = few_faces

    def scores(matrix):
        recipe = "align='none', mean=0, scale=1, check=False"
        network = bench.run(data=few_faces, rep=f"onnx(file={str(file)!r}, {recipe})")
        given = bench.run(data=(images.reshape(72, -1) @ matrix, labels), rep="raw")
        assert network["map"][0] == pytest.approx(given["map"][0])
        return network["map"][0]

    before, date = scores(WEIGHTS), weights.stat().st_mtime_ns
    weights.write_bytes(np.float32(WEIGHTS[::-1]).tobytes())
    os.utime(weights, ns=(date, date))
    assert scores(WEIGHTS[::-1]) != before


@pytest.mark.skipif(os.name != "posix", reason="makes symbolic links")
@pytest.mark.parametrize("layout", ["model linked", "weights linked", "weights beside the link"])
def test_external_weights_are_found_through_links(layout, tmp_path, features, images):
    file, weights = save_linear(tmp_path / "real", WEIGHTS)
    if layout == "weights linked":
        weights.symlink_to(weights.rename(tmp_path / "elsewhere"))
    else:
        (tmp_path / "link.onnx").symlink_to(file)
        file = tmp_path / "link.onnx"
    if layout == "weights beside the link":
        weights = weights.rename(tmp_path / weights.name)
    assert Network.files({"file": str(file)})[1].samefile(weights)
    assert_linear(f"onnx(file={str(file)!r})", features, images)


@pytest.mark.skipif(os.name != "posix", reason="makes symbolic links")
def test_a_repo_gives_its_weights_too(tmp_path, monkeypatch, features, images):
    save_linear(tmp_path / "hub" / "onnx", WEIGHTS)

    def download(repo, file, revision):
        """As Hugging Face's cache does it: each name is a link into a folder of hashes."""
        link = tmp_path / "snapshot" / file
        if not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to((tmp_path / "hub" / file).rename(tmp_path / str(hash(file))))
        return link

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert_linear("onnx(repo='a/b', file='onnx/net.onnx')", features, images)


def test_weights_that_are_missing_or_outside_the_folder_are_named(tmp_path):
    file, weights = save_linear(tmp_path, WEIGHTS, "abcd")
    weights.unlink()
    with pytest.raises(InputError, match="keeps weights in abcd"):
        Network.files({"file": str(file)})
    file.write_bytes(file.read_bytes().replace(b"abcd", b"../d"))
    with pytest.raises(InputError, match="outside its folder"):
        Network.files({"file": str(file)})


def test_a_repo_that_cannot_give_the_model_is_named(monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *names, revision: {}[names])
    with pytest.raises(InputError, match=r"Cannot fetch b\.onnx from a/b"):
        Network.files({"repo": "a/b", "file": "b.onnx"})
    with pytest.raises(InputError, match="which model of a/b"):
        Network.files({"repo": "a/b"})


@pytest.mark.parametrize(
    ("graph", "arguments", "message"),
    [
        ({}, {"file": "missing.onnx"}, "no file"),
        ({}, {"file": __file__}, "Cannot load"),
        ({}, {"size": (4, 6)}, "size="),
        ({}, {"layout": "nhwc"}, "4 channels"),
        ({}, {"output": "embeding"}, "Did you mean 'embedding'"),
        ({"outputs": ("a", "b")}, {}, "Choose one"),
        ({"shape": ("n", 12)}, {}, "one batch of images"),
        ({"shape": ("n", 3, 6, "w")}, {}, "give size="),
        ({"shape": ("n", 1, 6, 4)}, {"mean": (1, 2, 3)}, "one mean"),
        ({"dtype": onnx.TensorProto.UINT8}, {"scale": 0.5}, "no mean or scale"),
    ],
)
def test_a_mismatch_is_one_line_before_any_work(graph, arguments, message, model):
    with pytest.raises(InputError, match=message) as error:
        Network.files({"file": model(**graph), **arguments})
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "side", "fed"),
    [
        ("sface", 112, lambda rgb: rgb),
        ("arcface", 112, lambda rgb: (rgb - 127.5) / 127.5),
        ("adaface", 112, lambda rgb: (rgb[..., ::-1] / 255 - 0.5) / 0.5),
        ("facenet", 160, lambda rgb: (rgb - 127.5) / 128),
    ],
)
def test_a_named_network_is_fed_as_its_makers_feed_it(name, side, fed, model, fit):
    crops = np.random.default_rng(0).integers(0, 256, (2, side, side, 3), np.uint8)
    file = model(("n", 3, "h", "w"), outputs=("embedding", "length")[: 1 + (name == "adaface")])
    chain = fit(f"{name}(file={file!r})", crops)
    assert_allclose(chain.transform(crops), planes(fed(crops)), atol=1e-6)
    assert "CPUExecutionProvider" in chain.notes_[0]
    assert name in chain.notes_[1].lower()
    template = chain.spec.steps[0].component.factory.template
    assert template({"file": file}).size == side
    assert template({"file": file, "align": "none"}) is None


def test_an_arcface_model_that_scales_its_own_input_is_not_scaled_twice(model, features, photos):
    helper, file = onnx.helper, model()
    loaded = onnx.load(file)
    del loaded.graph.node[:]
    loaded.graph.node.extend(
        [
            helper.make_node("Constant", [], ["mean"], value_float=127.5),
            helper.make_node("Constant", [], ["scale"], value_float=1 / 128),
            helper.make_node("Sub", ["image", "mean"], ["centred"]),
            helper.make_node("Mul", ["centred", "scale"], ["scaled"]),
            helper.make_node("Flatten", ["scaled"], ["embedding"]),
        ]
    )
    onnx.save(loaded, file)
    assert_allclose(features(f"arcface(file={file!r})", photos), planes((photos - 127.5) / 128))


def test_a_network_that_is_not_downloaded_asks_for_its_file(features, photos):
    with pytest.raises(InputError, match=r"adaface\(file="):
        features("adaface", photos)
