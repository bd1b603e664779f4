"""Keeping, preloading and running OpenVINO graphs, with one that adds up its inputs."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from paracap.backbone import engine, graphs, preloading
from paracap.backbone.requests import Requests

pytestmark = pytest.mark.skipif(not graphs.runs_graphs(torch.device("cpu")), reason="needs OpenVINO")
ONE = np.ones(1, np.float32)


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PARACAP_CACHE", str(tmp_path))
    yield
    preloading.drop()


@pytest.fixture
def loads(monkeypatch):
    """For each graph that is loaded, whether that was in the background."""
    engine.has_integer_products()
    core, loads = type(engine.core()), []
    load = core.compile_model

    def noted(*arguments):
        loads.append(threading.current_thread() is not threading.main_thread())
        return load(*arguments)

    monkeypatch.setattr(core, "compile_model", noted)
    return loads


def adder(factor=1, **options):
    def build():
        openvino = engine.import_openvino()
        ops = openvino.opset13
        value = ops.parameter([1], np.float32)
        before = ops.read_value(ops.constant(0 * ONE), "sum", np.float32, [1])
        total = ops.add(before, ops.multiply(value, ops.constant(factor * ONE)))
        return openvino.Model([ops.result(total)], [ops.assign(total, "sum")], [value])

    return graphs.compiled("toy.Adder", [bytes([factor])], build, options)


def test_the_graph_that_was_used_last_is_loaded_in_the_background(loads):
    adder(2)
    preloading.preload([("toy", "Adder"), ("toy", "Unused")])
    assert Requests(adder(2), 1).take()(ONE)[0] == 2
    assert loads == [False, True]


def test_a_wrong_guess_is_not_used():
    adder(2, NUM_STREAMS=1)
    preloading.preload([("toy", "Adder")])
    assert Requests(adder(3, NUM_STREAMS=1), 1).take()(ONE)[0] == 3
    preloading.preload([("toy", "Adder")])
    assert adder(3, INFERENCE_NUM_THREADS=1).get_property("INFERENCE_NUM_THREADS") == 1


def test_a_damaged_note_of_the_last_use_does_no_harm(tmp_path):
    adder(2)
    (note,) = tmp_path.glob("*/used-*")
    note.write_text("{")
    preloading.preload([("toy", "Adder")])
    assert Requests(adder(2), 1).take()(ONE)[0] == 2


def test_each_taker_has_a_fresh_state_of_its_own():
    requests = Requests(adder(), 2)

    def sums(value):
        call = requests.take()
        return [call(value * ONE)[0] for _ in range(3)]

    with ThreadPoolExecutor(4) as pool:
        results = np.array(list(pool.map(sums, range(30))))
    np.testing.assert_array_equal(results[..., 0], np.outer(range(30), [1, 2, 3]))
