import math

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from experiments.files import ReadOptions, delimited, read_samples, samples

CLEAN = {"time_s": [0, 0.5, 1], "heave_m": [1.25, -0.5, 0.07], "roll_deg": [2, -1.5, 3]}
ROWS = "0,1.25,2\n0.5,-0.5,-1.5\n1,0.07,3\n"
PLAIN = "time_s,heave_m,roll_deg\n" + ROWS
GERMAN = PLAIN.replace(",", ";").replace(".", ",")
SAVINGS = {
    "plain": PLAIN,
    "byte order mark": "\ufeff" + PLAIN,
    "windows": PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "doubled line ends": PLAIN.replace("\n", "\r\r\n"),
    "no last line end": PLAIN.strip(),
    "tabs": PLAIN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in GERMAN.split()),
    "aligned": "# Time (s)  Heave (m)  Roll [deg]\n" + ROWS.replace(",", "    "),
    "padded": PLAIN.replace(",", " , "),
    "titles": "Sea trial 4,,\nRate,2\nStart time,2024-03-05 10:00\n,,\n" + PLAIN,
    "excel's hint": "sep=;\n" + GERMAN,
    "units row": "Time,HEAVE,roll\n[s],[m],[°]\n" + ROWS,
    "logger's three header rows": '"TOA5","1234"\nTime,Heave,Roll\ns,m,deg\n,Smp,Smp\n' + ROWS,
    "words": "Elapsed Time (sec),MRU Heave in metres,RollAngle / degrees\n" + ROWS,
    "other units and order": "Roll Deg,Heave (cm),time_ms\n2,125,0\n-1.5,-50,500\n3,7,1000\n",
    "heave down": "time_s,Heave (mm) positive down,roll_deg\n0,-1250,2\n0.5,500,-1.5\n1,-70,3\n",
    "typographic minus": PLAIN.replace("-", "−"),
    "index column": ",time_s,heave_m,roll_deg\n" + "".join(f"{i},{row}\n" for i, row in enumerate(ROWS.split())),
    "remarks": 'time_s,heave_m,roll_deg,remark\n0,1.25,2,"calm, dry"\n0.5,-0.5,-1.5,\n1,0.07,3,rain; 12 kn\n',
    "joined files that overlap": PLAIN.replace("1,0.07,3\n", "# restarted\n\n") + PLAIN,
    "trailing separators": PLAIN.replace("\n", ",\n") + ",,,\n",
    "cut in a row": PLAIN + "1.5,0.",
}


def as_lists(found):
    return {name: values.tolist() for name, values in found.columns.items()}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_gives_the_clean_columns(read, saving):
    found = as_lists(read(SAVINGS[saving]))
    assert list(found.items()) == list(CLEAN.items())


def test_imu_units_become_si(read):
    found = read("t (us),AccX(g),Acceleration y (m/s^2),Gyro Z (°/s),roll [rad]\n0,1,2,180,1\n5000,0,0,0,0\n").columns
    first = {name: values[0] for name, values in found.items()}
    expected = {"time_s": 0, "ax_mps2": 9.80665, "ay_mps2": 2, "gz_radps": math.pi, "roll_deg": 180 / math.pi}
    assert first == pytest.approx(expected)
    assert found["time_s"][1] == 0.005


def test_other_columns_keep_their_values_under_names_that_are_no_formula_and_no_known_quantity(read):
    found = read("time_s,Heave (m/s),Roll (deg/s),=cmd(),pwm,pwm\n0,1,2,3,4,5\n1,1,2,3,4,broken\n")
    assert list(found.columns) == ["time_s", "heave_mps", "roll_degps", "cmd", "pwm", "pwm_2"]
    assert np.isnan(found.columns["pwm_2"][1])


def test_degrees_are_implied_only_for_positions_that_can_be_degrees(read):
    assert list(read("time_s,lat,lon\n0,48.2,-123.1\n1,48.2,-123.1\n").columns)[1:] == ["latitude_deg", "longitude_deg"]
    assert list(read("time_s,lat,lon\n0,4812.03,12307.4\n1,4812.03,12307.4\n").columns)[1:] == ["lat", "lon"]


QUESTIONS = [
    ("time_s,heave\n0,100\n1,200\n", "units.heave", {"units": {"heave": "cm"}}),
    ("time_s,Heave (fathoms)\n0,1\n1,2\n", "units.heave", {"units": {"Heave_m": "M"}}),
    ("time_s,heave_cm\ns,m\n0,1\n1,2\n", "units.heave", {"units": {"heave": "m"}}),
    ("time,heave_m\n0,1\n1000,2\n", "units.time", {"units": {"time": "ms"}}),
    ("heave_m\n1\n\n2\n", "rate_hz", {"rate_hz": 1}),
    ("0,1\n1,2\n", "columns.time", {"columns": {"time": 1, "heave": 2}, "units": {"time": "s", "length": "m"}}),
    ("time_s,heave_m,Heave (cm)\n0,9,100\n1,9,200\n", "columns.heave", {"columns": {"heave": "heave (CM)"}}),
    ("time_s\theave_mm\n0\t1,000\n1\t2,000\n", "decimal=point", {"decimal": "point"}),
    ("time_ms;heave_m\n0;1,0\n1.000;2,0\n", "decimal=comma", {"decimal": "Comma"}),
]


@pytest.mark.parametrize(("text", "setting", "answer"), QUESTIONS)
def test_what_is_ambiguous_is_asked_for_by_name_and_the_answer_settles_it(read, text, setting, answer):
    with pytest.raises(ValueError, match=rf"(?s)motion\.csv: .*{setting}"):
        read(text)
    found = as_lists(read(text, **answer))
    assert (found["time_s"], found["heave_m"]) == ([0, 1], [1, 2])


def test_all_missing_units_are_asked_for_at_once(read):
    with pytest.raises(ValueError, match=r"(?s)units\.time.*units\.heave.*units\.angle"):
        read("time,heave,roll,pitch\n0,1,2,3\n1,2,3,4\n")


def test_signs_and_fill_values(read):
    found = read("time_s,heave_m,pitch_deg\n0,1,2\n1,-999,inf\n", heave_positive="down", negate="pitch", missing=-999)
    np.testing.assert_equal(found.columns, {"time_s": [0, 1], "heave_m": [-1, np.nan], "pitch_deg": [-2, np.nan]})
    assert "heave_m positive down in the file" in found.notes
    assert "empty cells: 1 in heave_m, 1 in pitch_deg" in found.notes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows of numbers"),
        ("time_s,heave_m\n", "no rows of numbers"),
        ("time_s,heave_m\n0,1\n", "fewer than two"),
        ("time_s\n0\n1\n", "no column of numbers"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
        ("title\n" + PLAIN.replace("-0.5", "about 1"), "row 4, heave_m: 'about 1' is no number"),
        ("time_s,heave_m\n0,1,5\n0,1,2,5\n", "row 2 has more fields"),
        (PLAIN + "2,1,5,3\n", "row 5 has more fields"),
        ('time_s,heave_m,remark\n0,1,a\n1,2,"b\n2,3,c\n', "row 3: a quotation mark"),
        (PLAIN + '2,1,"\n', "row 5: a quotation mark"),
        pytest.param("1," * 60_000, "100,000 characters", id="long line"),
        pytest.param("1," * 1_500, "limit is 1,000", id="wide"),
    ],
)
def test_bad_files_get_a_message_that_names_the_cause(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


def test_too_many_values_are_refused(read, monkeypatch):
    monkeypatch.setattr(samples, "MOST_VALUES", 8)
    with pytest.raises(ValueError, match="split it"):
        read(PLAIN)


def test_require_names_what_is_missing_and_the_remedy(read, tmp_path):
    found = read("time_s,z_m,roll_deg\n0,1,\n1,2,\n")
    assert found.require("z_m")[0].tolist() == [1, 2]
    for name, message in {"heave_m": "columns.heave=NAME", "zm": "did you mean z_m", "roll_deg": "no values"}.items():
        with pytest.raises(ValueError, match=message):
            found.require(name)
    assert read_samples(found.path, ReadOptions(columns={"heave": "Z_M"})).require("heave_m")[0].tolist() == [1, 2]
    with pytest.raises(ValueError, match="no such file"):
        read_samples(tmp_path / "absent.csv")


def test_a_thousands_point_is_noticed_blocks_after_the_first_decimal_comma(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    text = "time_s;heave_mm\n" + "".join(f"{row};{row},5\n" for row in range(900))
    assert read(text).columns["heave_m"] == pytest.approx((np.arange(900) + 0.5) / 1000)
    with pytest.raises(ValueError, match="decimal=comma"):
        read(text + "900;1.200\n")
    assert read(text + "900;1.200\n", decimal="comma").columns["heave_m"][-1] == 1.2


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 2**32), st.integers(3, 700), st.sampled_from([",", ";", "\t"]))
def test_cutting_off_the_end_changes_no_earlier_row(read, monkeypatch, seed, keep, separator):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1500)
    rng = np.random.default_rng(seed)
    steps = np.append([1, 1], rng.choice([0, 1, 3], 700, p=[0.03, 0.94, 0.03]))
    lines = [f"{tick / 10}{separator}{'' if tick % 17 == 16 else np.sin(tick)}\n" for tick in np.cumsum(steps)]
    lines = [f"time_s{separator}heave_m\n", *(line.replace(".", "," if separator == ";" else ".") for line in lines)]
    whole, cut = read("".join(lines)).columns, read("".join(lines[:keep])).columns
    np.testing.assert_equal(cut, {name: values[: len(cut["time_s"])] for name, values in whole.items()})
    assert len(whole["time_s"]) == np.count_nonzero(steps)


def test_units_survive_excel_s_windows_encoding(read):
    text = "Time [µs];Roll [°];AccZ (m/s²);GyroX [°/s];Jerk (m/s²)\n0;1,5;9;180;1\n500000;2,5;8;90;2\n"
    found = as_lists(read(text.encode("cp1252")))
    assert found == as_lists(read(text))
    assert (found["time_s"], found["roll_deg"]) == ([0, 0.5], [1.5, 2.5])
    with pytest.raises(ValueError, match=r"no known unit.*CSV UTF-8"):
        read("time_s,Heave [µm]\n0,1\n1,2\n".encode("cp1252"))
