import datetime
import decimal
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shapely
from geopandas.testing import assert_geodataframe_equal

import datafusion_spatial as ds

ENDLESS = "SELECT count(*) FROM range(1000000000000) t(n) WHERE n % 7 = 9"


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return ds.connect()


def row(result):
    return [column[0].as_py() for column in result.to_arrow().columns]


def test_parameters_are_values(db):
    values = [
        None, True, -7, 1.5, float("inf"), "'); DROP TABLE t; -- \\' ''", b"\x00\xff", [1, 2], datetime.date(2020, 2, 29),
        datetime.datetime(2020, 1, 2, 3, 4, 5, 6, datetime.timezone.utc), datetime.time(1, 2, 3), decimal.Decimal("-1.50"), 2**70,
    ]
    assert row(db.sql("SELECT " + ", ".join(f"${n + 1} AS c{n}" for n in range(len(values))), values)) == values
    assert row(db.sql("SELECT 1 -$a, '$a', DATE '2020-01-03'::TIMESTAMP - $d", {"a": np.int8(-2), "d": datetime.timedelta(hours=-1)})) == [
        3, "$a", pd.Timestamp("2020-01-03 01:00")]
    assert row(db.sql("SELECT ST_Area($1), ST_SRID($2)", [shapely.box(0, 0, 2, 3), shapely.set_srid(shapely.Point(1, 2), 2263)])) == [6, 2263]
    db.sql("CREATE TABLE t AS SELECT $1 AS note; UPDATE t SET note = note || $1; COPY t TO $2", ["it's", Path("it's.csv")])
    assert row(db.sql("FROM read_csv($1) LIMIT $2", ["it's.csv", 1])) == ["it'sit's"]
    odd = "a''b \\' \\\\"
    db.sql("MERGE INTO t USING (SELECT $1 AS k) s ON note = k WHEN NOT MATCHED THEN INSERT VALUES ($1); DELETE FROM t WHERE note <> $1", [odd])
    assert row(db.sql("SELECT note, format('%s', $1), json_build_object('k', $1) ->> 'k' FROM t", [odd])) == [odd] * 3
    assert row(db.sql("SELECT round(ST_Distance('POINT(0 0)', $1::geography))", [shapely.Point(1, 0)])) == [111319]
    moment = datetime.datetime.fromisoformat("2500-01-02T03:04:05")
    assert row(db.sql("SELECT $1", [moment])) == [moment]
    with pytest.raises(ds.SqlError, match=r"\$2 has no value"):
        db.sql("SELECT $2", [1])
    with pytest.raises(ds.SqlError, match="cannot have parameters"):
        db.sql("CREATE VIEW v AS SELECT $1", [1])


@pytest.mark.parametrize("crs", [None, 4326, 2263, "+proj=laea +lat_0=49 +lon_0=6 +datum=WGS84"])
@pytest.mark.parametrize("shapes", [["POINT(1 2)", "POINT(3 4)"], ["POINT Z(1 2 3)", "POINT EMPTY"], ["POINT(1 2)", "POINT EMPTY"], [None, "LINESTRING(0 0,1 1)"], []])
def test_a_geodataframe_comes_back_the_same(db, crs, shapes):
    frame = geopandas.GeoDataFrame({"geom": geopandas.GeoSeries.from_wkt(shapes, crs=crs), "Fare": [1.5, np.nan][: len(shapes)]}, geometry="geom")
    db.register("t", frame)
    assert_geodataframe_equal(db.sql("FROM t").to_geopandas(), frame)
    assert db.sql("SELECT ST_AsText(geom) FROM t").to_arrow()[0].null_count == shapes.count(None)


def test_geography_survives_each_library(db):
    result = db.sql("SELECT 'LINESTRING(0 0,1 0)'::geography AS g, NULL::TEXT AS note")
    for data in result, result.to_arrow(), result.to_geopandas(), result.to_polars():
        db.register("t", data)
        assert row(db.sql("SELECT round(ST_Length(g)), note FROM t")) == [111319, None]


def test_a_column_of_any_srid_leaves_with_one(db):
    db.sql("CREATE TABLE t (n INT, g GEOMETRY); INSERT INTO t VALUES (1, NULL), (2, 'SRID=2263;POINT(1 2)'), (3, 'POINT(1 2)')")
    result = db.sql("SELECT g FROM t WHERE n < 3 ORDER BY n")
    assert result.to_geopandas().crs == 2263
    assert result.to_pandas()["g"][1] == shapely.Point(1, 2).wkb
    with pytest.raises(ds.ExecutionError, match="SRID 2263 and 0"):
        db.sql("FROM t").to_arrow()


def test_arrow_is_not_copied_and_results_stream(db):
    table = pa.table({"n": np.arange(1000)})
    db.register("t", table)
    assert db.sql("FROM t").to_arrow()["n"].chunk(0).buffers()[1].address == table["n"].chunk(0).buffers()[1].address
    assert pa.RecordBatchReader.from_stream(db.sql("FROM range(1000000000000)")).read_next_batch()[0][1].as_py() == 1


def test_a_view_follows_what_is_registered(db):
    db.register("t", pd.DataFrame({"n": [1]}, index=pd.Index(["a"], name="key")))
    db.sql("CREATE VIEW v AS SELECT key, n FROM t")
    earlier = db.sql("SELECT key, n FROM t")
    db.register("t", pl.DataFrame({"key": ["b"], "n": [2], "nothing": [None]}))
    assert row(db.sql("FROM v")) == row(earlier) == ["b", 2]
    db.unregister("t")
    with pytest.raises(ds.SqlError, match="not found"):
        db.sql("FROM t")


def test_a_database_is_kept_and_a_change_happens_once(tmp_path):
    db = ds.connect(tmp_path / "db")
    db.register("given", pd.DataFrame({"n": [1, 2]}))
    inserted = db.sql("CREATE TABLE t AS FROM given; INSERT INTO t VALUES (4)")
    assert row(inserted) == row(inserted) == [1]
    assert row(ds.connect(tmp_path / "db").sql("SELECT sum(n) FROM t")) == [7]


def test_large_integers_among_nulls_stay_exact(db):
    result = db.sql("SELECT nullif(n, 0) + $1 AS cell, ST_Point(n, 0) AS g FROM range(2) t(n)", [2**60])
    for frame in result.to_pandas(), result.to_geopandas():
        assert frame["cell"].isna().tolist() == [True, False] and int(frame["cell"][1]) == 2**60 + 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_the_child_of_a_fork_can_use_a_connection(db):
    total = "SELECT count(*) FROM range(100000) a JOIN range(10) b USING (value)"
    assert row(db.sql(total)) == [10]
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(row(db.sql(total))[0]), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 10


def test_errors_have_their_kinds(db):
    for sql, kind in [("SELEC 1", ds.SqlError), ("SELECT n / 0 FROM range(2) t(n)", ds.ExecutionError), ("\\dt", ds.SqlError), ("", ds.SqlError)]:
        with pytest.raises(kind):
            db.sql(sql).to_arrow()
    with pytest.raises(ds.OutOfMemoryError):
        ds.connect(memory_limit=1 << 20).sql("SELECT array_agg(n) FROM range(1000000) t(n)").to_arrow()


def test_ctrl_c_cancels_while_other_threads_run(db, monkeypatch):
    lines = []
    monkeypatch.setattr(ds.display.Progress, "show", lambda _, line: lines.append(line))

    def query_then_interrupt():
        with ThreadPoolExecutor(4) as pool:
            answers.extend(pool.map(lambda n: row(db.sql("SELECT $1 * 2", [n]))[0], range(8)))
        deadline = time.monotonic() + 60
        while not lines and time.monotonic() < deadline:
            time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)

    answers = []
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background starts with it ignored.
    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=query_then_interrupt).start()
        db.sql(ENDLESS).to_arrow()
    assert answers == list(range(0, 16, 2))
    assert lines[0].startswith("Running for") and lines[-1] == ""
    assert row(db.sql("SELECT 1")) == [1]


def test_files_tables_and_maps(db, capsys):
    result = db.sql("SELECT n AS population_2024, $1 AS name, ST_Point(n, 2, 4326) AS geom FROM range(30) t(n) -- all", ["<b>it's"])
    assert result.write("a.gpkg", layer="it's") == 30
    assert geopandas.read_file("a.gpkg", layer="it's")["name"][0] == "<b>it's"
    with pytest.warns(ds.Notice, match="population_2024"):
        result.write("a.shp")
    assert result.write("parts/", format="parquet", partition_by="population_2024") == len(os.listdir("parts"))
    shown = result._repr_mimebundle_()["text/html"]
    assert "<td>&lt;b&gt;it&#x27;s</td><td>POINT(19 2)</td>" in shown and "POINT(20 2)" not in shown
    assert "10 to under 20" in result.to_map(color="population_2024", classes=[10, 20])._repr_html_()
    result.show(1)
    result.explain()
    printed = capsys.readouterr().out
    assert "| 0               | <b>it's | POINT(0 2) |" in printed and "ProjectionExec" in printed


def test_the_shell_and_a_bare_import():
    def python(*arguments):
        return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)

    assert python("-m", "datafusion_spatial", "-q", "--format", "csv", "-c", "SELECT ST_Point(1, 2) AS g").stdout == "g\nPOINT(1 2)\n"
    assert python("-m", "datafusion_spatial", "-c", "SELEC").returncode == 1
    loaded = "import sys, datafusion_spatial as ds; ds.connect().sql('SELECT 1').show(); print({'pandas', 'shapely', 'polars'} & set(sys.modules))"
    assert python("-c", loaded).stdout.endswith("set()\n")


@pytest.mark.parametrize("page", ["docs/python.md", "README.md"])
@pytest.mark.usefixtures("db")
def test_the_examples_of_the_manual_run(page):
    examples = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / page).read_text(), re.DOTALL)
    assert examples
    done = subprocess.run([sys.executable, "-c", "\n".join(examples)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
