"""`save` replaces a file whole, or leaves it alone."""

import os
import stat

import numpy as np
import pytest

import vinea as vn
from vinea._program.file import container, limits


def filled(value, count=4):
    return vn.export(lambda x: x + np.full(count, value, np.float32), (np.zeros(1, np.float32),))


def value_of(program):
    return set(program.to("numpy")(np.zeros(1, np.float32)).tolist())


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")], ids=repr)
@pytest.mark.parametrize(
    "step", [(container, "stored_bytes"), (os, "fsync"), (os, "replace")], ids=lambda step: step[1]
)
def test_a_failed_save_leaves_the_old_file_and_nothing_else(step, error, tmp_path, monkeypatch):
    def fail(*_args):
        raise error

    filled(1).save(path := tmp_path / "model.vinea")
    with monkeypatch.context() as patch, pytest.raises(type(error)):
        patch.setattr(*step, fail)
        filled(2).save(path)
    assert list(tmp_path.iterdir()) == [path] and value_of(vn.load(path)) == {1}


def test_saving_over_a_file_that_is_mapped(tmp_path):
    filled(1, 1 << 19).save(path := tmp_path / "model.vinea")
    mapped = vn.load(path)
    mapped.save(path)
    again = vn.load(path)
    filled(2).save(path)
    assert (value_of(mapped), value_of(again), value_of(vn.load(path))) == ({1}, {1}, {2})


def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_permissions(tmp_path):
    path, before = tmp_path / ("m" * 255), os.umask(0o027)
    try:
        filled(1).save(path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        path.chmod(0o604)
        filled(2).save(str(path))
        assert stat.S_IMODE(path.stat().st_mode) == 0o604
    finally:
        os.umask(before)


def test_a_link_is_followed(tmp_path):
    (link := tmp_path / "latest.vinea").symlink_to("real.vinea")
    for value in (1, 2):
        filled(value).save(link)
        assert link.is_symlink() and value_of(vn.load(tmp_path / "real.vinea")) == {value}


def test_a_path_that_cannot_be_a_file_is_named(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "absent" / "model.vinea", pipe, f"{tmp_path}/folder/"):
        with pytest.raises(OSError) as caught:
            filled(1).save(path)
        assert caught.value.filename == str(path)
    assert list(tmp_path.iterdir()) == [pipe] and pipe.is_fifo()


def nested(x, depth):
    return [nested(x, depth - 1)] if depth else x


def branching(x, depth):
    return vn.cond(x > depth, lambda: branching(x, depth - 1), lambda: x) if depth else -x


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (nested, limits.NEST_DEPTH),
        (branching, limits.REGION_DEPTH),
        (lambda x, rank: vn.reshape(x, (1,) * rank), limits.RANK),
        (lambda x, bits: 2 ** (bits - 1), limits.INTEGER_BITS),
    ],
)
def test_a_program_saves_up_to_a_limit_and_not_past_it(model, limit, tmp_path):
    path = tmp_path / "model.vinea"
    with pytest.raises(vn.FormatError, match=f"cannot save .* {limit.most:,} {limit.what}"):
        vn.export(model, (np.zeros(()), limit.most + 1)).save(path)
    assert not list(tmp_path.iterdir())
    vn.export(model, (np.zeros(()), limit.most)).save(path)
    vn.load(path).to("numpy")(np.array(99.0))
