import static org.apache.spark.sql.functions.col;

import java.io.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.stream.*;

import com.fasterxml.jackson.databind.*;
import com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.spark.*;
import org.apache.spark.api.java.*;
import org.apache.spark.deploy.history.*;
import org.apache.spark.io.*;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.sql.*;
import scala.Tuple2;

/** Runs small jobs with their event logs in RAW, then copies those to OUT without this machine's details. */
public class Jobs {
  interface Job { void run(SparkSession spark, Path logs) throws Exception; }

  static final ObjectMapper JSON = new ObjectMapper();
  static Path raw, out;

  public static void main(String[] args) throws Exception {
    raw = Path.of(args[0]);
    out = Path.of(args[1]);
    boolean three = org.apache.spark.package$.MODULE$.SPARK_VERSION().startsWith("3.");
    String[] fixed = {"spark.sql.adaptive.enabled=false"};
    run("skewed", three ? "lz4" : "zstd", Jobs::skewed, fixed);
    run("join", three ? "zstd" : "snappy", (spark, logs) -> join(spark), fixed);
    run("adaptive", "zstd", Jobs::adaptive,
        "spark.sql.adaptive.advisoryPartitionSizeInBytes=100k",
        "spark.sql.adaptive.coalescePartitions.minPartitionSize=50k",
        "spark.sql.adaptive.skewJoin.skewedPartitionFactor=2",
        "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes=100k");
    run("retried", three ? "snappy" : "lz4", Jobs::retried);
    run("stuck", three ? "lz4" : "zstd", Jobs::stuck);
    if (!three) {
      run("plain", null, (spark, logs) -> pairs(spark, 2).partitionBy(new HashPartitioner(2)).count(), "spark.shuffle.compress=false");
      run("lzf", "lzf", (spark, logs) -> {});
      run("rolling", "zstd", Jobs::rolling, "spark.eventLog.rolling.enabled=true", "spark.eventLog.rolling.maxFileSize=2m");
      compact();
    }
    try (Stream<Path> files = Files.walk(raw)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        if (!file.getFileName().toString().startsWith(".")) scrub(file);
      }
    }
  }

  static void run(String name, String codec, Job job, String... settings) throws Exception {
    Path logs = Files.createDirectories(raw.resolve(name));
    SparkConf conf = new SparkConf().setMaster("local[2,3]").setAppName(name)
        .set("spark.eventLog.enabled", "true").set("spark.eventLog.dir", logs.toUri().toString())
        .set("spark.eventLog.rolling.enabled", "false").set("spark.eventLog.compress", String.valueOf(codec != null))
        .set("spark.sql.shuffle.partitions", "8").set("spark.sql.autoBroadcastJoinThreshold", "-1")
        .set("spark.ui.enabled", "false").set("spark.driver.host", "127.0.0.1").set("spark.driver.bindAddress", "127.0.0.1");
    if (codec != null) conf.set("spark.eventLog.compression.codec", codec);
    for (String setting : settings) conf.set(setting.split("=")[0], setting.split("=")[1]);
    SparkSession spark = SparkSession.builder().config(conf).getOrCreate();
    try {
      job.run(spark, logs);
    } finally {
      spark.stop();
    }
  }

  /** 200,000 rows in 4 maps. One key has 30% of them, and another 10%. */
  static Dataset<Row> facts(SparkSession spark) {
    return spark.range(0, 200_000, 1, 4).selectExpr(
        "case when id % 10 < 3 then -1 when id % 10 = 3 then -2 else id % 5000 end as key", "md5(cast(id as string)) as note");
  }

  /** Also saves what each reducer counted for itself, as an answer that does not come from the log. */
  static void skewed(SparkSession spark, Path logs) throws IOException {
    List<Long> sizes = facts(spark).repartition(16, col("key")).javaRDD().mapPartitions(rows -> {
      long count = 0;
      for (; rows.hasNext(); rows.next()) count++;
      return List.of(count).iterator();
    }).collect();
    Files.writeString(Files.createDirectories(out).resolve("skewed.json"), sizes + "\n");
  }

  static void join(SparkSession spark) {
    Dataset<Row> keys = spark.range(-2, 5000, 1, 2).selectExpr("id as key", "id * 2 as price");
    facts(spark).join(keys, "key").write().format("noop").mode("overwrite").save();
  }

  static void adaptive(SparkSession spark, Path logs) {
    facts(spark).groupBy("key").count().write().format("noop").mode("overwrite").save();
    join(spark);
  }

  /** 1,000 pairs. Of 4 reducers, the first gets 700 and the others 100. */
  static JavaPairRDD<Integer, Integer> pairs(SparkSession spark, int maps) {
    return new JavaSparkContext(spark.sparkContext()).parallelize(IntStream.range(0, 1000).boxed().toList(), maps)
        .mapToPair(i -> new Tuple2<>(i % 10 < 4 ? i % 10 : 0, i));
  }

  /** A map and a reduce task fail midway, and a failed fetch then makes both stages run again. */
  static void retried(SparkSession spark, Path logs) {
    JavaPairRDD<Integer, Integer> source = pairs(spark, 3).filter(pair -> {
      TaskContext task = TaskContext.get();
      if (pair._2 == 500 && task.attemptNumber() == 0) throw new IllegalStateException("a map fails");
      return true;
    });
    JavaPairRDD<Integer, Integer> shuffled = source.partitionBy(new HashPartitioner(4));
    shuffled.foreach(pair -> {
      TaskContext task = TaskContext.get();
      if (task.stageAttemptNumber() > 0) return;
      if (pair._2 == 500 && task.attemptNumber() == 0) throw new IllegalStateException("a reducer fails");
      if (pair._2 == 503) {
        Thread.sleep(3000); // lets the other reducers finish
        throw new FetchFailedException(SparkEnv.get().blockManager().blockManagerId(), 0, 0L, 0, 3, "a fetch fails", null);
      }
    });
    source.partitionBy(new HashPartitioner(2)).count(); // another shuffle of the same RDD
    shuffled.take(1); // part of the first shuffle, read again
  }

  /** Keeps the log as it was on disk while the largest reducer hung. */
  static void stuck(SparkSession spark, Path logs) throws Exception {
    JavaFutureAction<Void> job = pairs(spark, 3).partitionBy(new HashPartitioner(4)).foreachAsync(pair -> {
      while (pair._1 == 0 && !TaskContext.get().isInterrupted()) Thread.sleep(10);
    });
    Thread.sleep(5000);
    pairs(spark, 12).count(); // pushes the events so far through the codec's buffer
    spark.sparkContext().listenerBus().waitUntilEmpty();
    copy(logs, raw.resolve("unfinished"));
    job.cancel(true);
  }

  /** A long property makes long lines, and more than ten files. */
  static void rolling(SparkSession spark, Path logs) throws Exception {
    spark.sparkContext().setLocalProperty("padding", "x".repeat(1_100_000));
    for (int reducers = 1; reducers <= 4; reducers++) pairs(spark, 2).partitionBy(new HashPartitioner(reducers)).count();
  }

  /** Compacts a copy of the rolling log as the history server would. */
  static void compact() throws IOException {
    copy(raw.resolve("rolling"), raw.resolve("compacted"));
    Configuration hadoop = new Configuration();
    FileSystem fs = FileSystem.getLocal(hadoop).getRaw();
    var folder = fs.listStatus(new org.apache.hadoop.fs.Path(raw.resolve("compacted").toUri()))[0];
    new EventLogFileCompactor(new SparkConf(), hadoop, fs, 2, 0)
        .compact(EventLogFileReader$.MODULE$.apply(fs, folder).get().listEventLogFiles());
  }

  static void copy(Path from, Path to) throws IOException {
    try (Stream<Path> files = Files.walk(from)) {
      for (Path file : files.toList()) Files.copy(file, to.resolve(from.relativize(file)));
    }
  }

  /** Rewrites a log through the codec that Spark wrote it with. A cut line and an open stream stay so. */
  static void scrub(Path file) throws IOException {
    String name = raw.relativize(file).toString().replaceAll("local-\\d+", "app");
    if (name.startsWith("stuck")) return;
    CompressionCodec codec = Stream.of("lz4", "lzf", "snappy", "zstd").filter(c -> name.contains("." + c))
        .map(c -> CompressionCodec$.MODULE$.createCodec(new SparkConf(), c)).findFirst().orElse(null);
    ByteArrayOutputStream text = new ByteArrayOutputStream(), packed = new ByteArrayOutputStream();
    boolean open = name.endsWith(".inprogress");
    try (InputStream in = Files.newInputStream(file)) {
      (codec == null ? in : codec.compressedContinuousInputStream(in)).transferTo(text);
    } catch (IOException e) {
      if (!open) throw e;
    }
    OutputStream stream = codec == null ? packed : codec.compressedContinuousOutputStream(packed);
    for (String line : text.toString(StandardCharsets.UTF_8).split("(?<=\n)")) {
      stream.write(scrub(line).getBytes(StandardCharsets.UTF_8));
      if (line.startsWith("{\"Event\":\"SparkListenerJobEnd\"")) stream.flush();
    }
    if (open) stream.flush(); else stream.close();
    Files.createDirectories(out.resolve(name).getParent());
    Files.write(out.resolve(name), packed.toByteArray());
  }

  static String scrub(String line) throws IOException {
    if (!line.endsWith("\n")) return line;
    ObjectNode event = (ObjectNode) JSON.readTree(line);
    if (event.has("Spark Properties")) event.retain("Event", "Spark Properties");
    if (event.has("User")) event.put("User", "user");
    for (String field : List.of("Spark Properties", "Properties", "modifiedConfigs")) {
      if (event.get(field) instanceof ObjectNode properties) {
        properties.retain("spark.app.name", "spark.shuffle.compress", "spark.io.compression.codec",
            "spark.sql.shuffle.partitions", "spark.sql.adaptive.enabled", "spark.sql.execution.id", "padding");
      }
    }
    return JSON.writeValueAsString(event).replace(raw.getParent() + "/", "") + "\n";
  }
}
