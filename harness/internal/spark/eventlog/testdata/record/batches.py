"""A PySpark RDD job, whose log counts pickled batches. Of 4 reducers, the first gets 70% of the pairs."""

import sys
from pathlib import Path

from pyspark import SparkConf, SparkContext


def pair(i: int) -> tuple[int, int]:
    return (i % 10 if i % 10 < 4 else 0, i)


def main(logs: Path) -> None:
    logs.mkdir(parents=True)
    conf = SparkConf().setMaster("local[2]").setAppName("python")
    conf.set("spark.eventLog.enabled", "true").set("spark.eventLog.dir", logs.as_uri())
    conf.set("spark.ui.enabled", "false")
    conf.set("spark.driver.host", "127.0.0.1").set("spark.driver.bindAddress", "127.0.0.1")
    with SparkContext(conf=conf) as spark:
        spark.parallelize(range(100_000), 2).map(pair).partitionBy(4).count()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
