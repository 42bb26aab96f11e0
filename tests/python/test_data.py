"""The user's own data: files as people save them, arrays, and what a result remembers of them."""

import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import thermolearn as tl
from conftest import thermolearn

INPUTS = np.array([[0.5, -1.25, 3], [1500, 2, -0.125], [-2, 0.75, 1], [0.25, 4, -7.5]])
LABELS = np.array([1, -1, -1, 1])
CLEAN = "0.5,-1.25,3,1\n1500,2,-0.125,-1\n-2,0.75,1,-1\n0.25,4,-7.5,1\n"
HEADER = "a,b,c,kind\n"


def labelled(up, down):
    return re.sub(r",(-?)1$", lambda found: "," + (down if found[1] else up), CLEAN, flags=re.M)


def fingerprint(data, **keys):
    ds = tl.theory("ising-perceptron", data=data, **keys)
    return ds.data_shape, ds.data_hash


def saved(text, name="data.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        HEADER + CLEAN,
        "\ufeff" + (HEADER + CLEAN).replace("\n", "\r\n"),
        "\ufeff" + CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace(",", "\t"),
        "# a b c kind\n" + CLEAN.replace(",", "   "),
        "# made by script 3\n# a,b,c,kind\n" + CLEAN.replace(",", " , "),
        "Messung vom 3. Mai;;;\n;;;\n" + (HEADER + CLEAN).replace(",", ";").replace(".", ","),
        "Run, 2024\n\n" + HEADER + CLEAN.replace("\n", "\n\n") + ",,,\n",
        re.sub(r"[^,\n]+", r'"\g<0>"', HEADER + CLEAN),
        (HEADER + CLEAN).replace("\n", ",\n"),
        CLEAN.replace("1500", "+1.5E3"),
        labelled("1", "0"),
        labelled("2", "1"),
        HEADER + labelled("Yes", "no").replace("Yes", "YES", 1),
        "größe,b,c,d\n".encode("latin-1") + CLEAN.encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_numbers(text):
    assert fingerprint(saved(text)) == fingerprint((INPUTS, LABELS))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("0.75", ""), "row 3: column 2 has no value"),
        (CLEAN.replace("0.5,", "NA,", 1), "row 1: column 1 has no value"),
        (HEADER + "NA,NA,NA,NA\n" + CLEAN, "row 2: column 1 has no value"),
        (
            (HEADER + "\n" + CLEAN.replace("0.75", "high")).replace("\n", "\r\n"),
            "row 5: column 2 holds 'high'",
        ),
        (CLEAN.replace("0.75", "inf"), "no finite number"),
        (CLEAN.replace(",1,-1", ",1,"), "row 3: it has 3 cells"),
        (CLEAN + "1,2,3,4,5\n", "row 5: it has 5 cells"),
        (labelled("yes", "no") + "1,2,3,maybe\n", "row 5: the labels must be numbers or two words"),
        (CLEAN + "1,2,3,0.5\n", "must be of two classes"),
        (labelled("yes", "yes"), "every label is 'yes'"),
        (",a,b,kind\n" + CLEAN, "row index"),
        ("0,1,2,3\n" + CLEAN, "could be a header or an example"),
        ('"1,500",2,1\n"2,250",3,-1\n', "decimals or thousands"),
        ("1,5;2;1\n2.5;3;-1\n", "row 1: a number has a comma, but one in row 2 has a point"),
        (CLEAN + '1,2,3,"1\n', "not closed"),
        (HEADER, "no rows of numbers"),
        ("", "no rows of numbers"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_row_and_the_cause(text, cause):
    with pytest.raises(ValueError, match=re.escape(cause)) as refusal:
        fingerprint(saved(text))
    assert "data.csv" in str(refusal.value)


def test_arrays_frames_and_hdf5_give_the_same():
    rows, expected = np.column_stack([INPUTS, LABELS]), fingerprint(saved(CLEAN))
    frame = pd.DataFrame(
        {"kind": np.where(LABELS > 0, "up", "down"), **dict(zip("abc", INPUTS.T, strict=True))}
    )
    frame.to_csv("frame.csv", index=False)
    with h5py.File("joined.h5", "w") as file:
        file["rows"] = rows
    with h5py.File("apart.h5", "w") as file:
        file["x"], file["y"], file["ids"] = INPUTS.astype("f4"), (LABELS > 0).astype("i1"), np.arange(4)
    assert expected[0] == "4 x 4"
    for data in (
        rows,
        rows.tolist(),
        np.asfortranarray(rows),
        (INPUTS, LABELS > 0),
        "joined.h5",
        Path("data.csv"),
    ):
        assert fingerprint(data) == expected
    for data, label in (frame, "Kind"), ("frame.csv", "kind"), ("frame.csv", 1), ("apart.h5", "y"):
        assert fingerprint(data, label_column=label) == expected
    for data, keys, cause in [
        ("apart.h5", {}, "any of ids, y"),
        ("frame.csv", {"label_column": "kinds"}, "Did you mean 'kind'"),
        ("frame.csv", {}, "set label_column"),
        ("absent.csv", {}, "No such file"),
        (np.where(rows == 2, np.nan, rows), {}, "row 2, column 2 is nan"),
        ((INPUTS, LABELS[:3]), {}, "one label for each row"),
        (rows, {"size": 5}, "'size' has no meaning beside 'data'"),
        (rows, {"test_data": rows[:, 1:]}, "it has 3 columns, and data has 4"),
        (rows, {"test_data": (INPUTS, LABELS + 1)}, "no class of data"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fingerprint(data, **keys)


def test_a_test_set_takes_the_training_sets_classes_and_scale():
    job = {"standardize": True, "trajectories": 32, "records": 2, "quiet": True}
    saved(labelled("yes", "no"))
    ds = tl.run("random-labels", data="data.csv", test_data=saved("0.5,-1.25,3,yes\n", "test.csv"), **job)
    scaled = (INPUTS - INPUTS.mean(0)) / INPUTS.std(0)
    job["standardize"] = False
    by_hand = tl.run("random-labels", data=(scaled, LABELS), test_data=(scaled[:1], LABELS[:1]), **job)
    for name in "heat", "generalization_error_theory":
        np.testing.assert_allclose(ds[name], by_hand[name], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("model", ["gibbs", "ising-perceptron", "random-labels", "teacher-student", "rbm"])
def test_a_run_on_a_file_reruns_from_its_config_and_resumes_only_on_the_same_data(model):
    text = "1,0,1,1\n0,0,1,0\n1,1,0,1\n"
    Path("project").mkdir()
    saved(text, "project/examples.csv")
    saved(f"model = '{model}'\ndata = 'examples.csv'\ntrajectories = 40\nrecords = 2", "project/run.toml")
    thermolearn("run project/run.toml --backend cpu -o out.h5")
    ds = tl.open("out.h5")
    assert ds.data_shape == "3 x 4" and "R" not in ds and "generalization_error" not in ds
    again = tl.run(saved(ds.config, "again.toml"), backend="cpu", quiet=True)
    np.testing.assert_array_equal(again.heat, ds.heat)

    thermolearn(
        "run project/run.toml --backend cpu -o out.h5 --resume --set trajectories=50 "
        f"--set data={saved(text)}"
    )
    saved(text.replace("0,0,1", "0,1,1"))
    line = "run project/run.toml --backend cpu -o out.h5 --resume --set trajectories=50 --set data=data.csv"
    assert "made with other data" in thermolearn(line, status=2).stderr


def test_a_large_array_is_not_stored_but_resumes():
    data = np.random.default_rng(1).choice([-1, 1], (200, 101))
    job = {"data": data, "sweeps": 2, "output": "out.h5", "resume": True, "quiet": True}
    tl.run("ising-perceptron", trajectories=4, **job)
    ds = tl.run("ising-perceptron", trajectories=6, **job)
    assert len(ds.config) < 1000 and ds.trajectories_done[-1] == 6
    with pytest.raises(ValueError, match="was an array"):
        tl.run(saved(ds.config, "again.toml"))
