package shufflebench;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.QueryExecution;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Times SQL queries in one warm Spark. It reads a JSON {@link Request} a line, prints a JSON
 * {@link Reply} for each after the word "reply", and stops when its input closes.
 * The settings that Spark starts with are system properties.
 */
public final class Driver {
  /** Only the query is timed. A memory of 0 leaves the executors' own limit. */
  record Request(Map<String, String> conf, List<View> views, String query, Sink.Order order, long memory) {}

  record View(String name, String schema, List<String> files) {}

  record Reply(
      String error, String version, String plan, long wallNs, long cpuNs, Sink.Output output, Meter.Counts counts) {}

  /** Starts a line that holds a {@link Stage.Request} instead. */
  private static final String STAGE = "stage ";

  private static final OperatingSystemMXBean OS = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

  private final SparkSession session = SparkSession.builder().appName("shufflebench").getOrCreate();
  private final SparkContext context = session.sparkContext();
  private final Stage stage = new Stage(context);
  private final Meter meter = new Meter();
  private final Budget budget = new Budget(context.env().memoryManager());

  public static void main(String[] args) throws IOException {
    // Spark's daemons take their secret from the environment, but a driver only from a setting.
    if (System.getenv(Task.SPARK_SECRET) != null) {
      System.setProperty("spark.authenticate.secret", System.getenv(Task.SPARK_SECRET));
    }
    ObjectMapper json = new ObjectMapper();
    Driver driver = new Driver();
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      Object reply =
          line.startsWith(STAGE)
              ? driver.stage.answer(json.readValue(line.substring(STAGE.length()), Stage.Request.class))
              : driver.answer(json.readValue(line, Request.class));
      System.out.println("\nreply " + json.writeValueAsString(reply));
    }
    System.exit(0);
  }

  private Driver() {
    // Nobody reads the log, and writing it would cost Spark time.
    context.setLogLevel("OFF");
    context.addSparkListener(meter);
  }

  private Reply answer(Request request) {
    try {
      try {
        return time(request);
      } finally {
        cleanUp();
      }
    } catch (Exception | OutOfMemoryError e) {
      Throwable cause = e;
      while (cause.getCause() != null) {
        cause = cause.getCause();
      }
      return new Reply(cause.toString(), context.version(), "", 0, 0, null, null);
    }
  }

  private Reply time(Request request) throws TimeoutException {
    request.conf().forEach(session.conf()::set);
    for (View view : request.views()) {
      String[] paths = view.files().stream().map(Driver::literalPath).toArray(String[]::new);
      session.read().schema(view.schema()).parquet(paths).createOrReplaceTempView(view.name());
    }
    budget.set(request.memory());
    context.listenerBus().waitUntilEmpty();
    meter.take();

    long cpuStart = OS.getProcessCpuTime();
    long start = System.nanoTime();
    QueryExecution query = session.sql(request.query()).queryExecution();
    Sink.Output output = Sink.consume(query, request.order());
    long wall = System.nanoTime() - start;
    long cpu = OS.getProcessCpuTime() - cpuStart;

    context.listenerBus().waitUntilEmpty();
    return new Reply("", context.version(), query.executedPlan().toString(), wall, cpu, output, meter.take());
  }

  /** Spark reads a path as a pattern, the working directory's part of it too. */
  private static String literalPath(String file) {
    return new File(file).getAbsolutePath().replaceAll("[\\\\\\[\\]{}*?]", "\\\\$0");
  }

  /** Does now what Spark and the JVM would do in the background during another program's turn. */
  private void cleanUp() throws InterruptedException {
    MapOutputTrackerMaster tracker = (MapOutputTrackerMaster) context.env().mapOutputTracker();
    for (Object shuffle : List.copyOf(CollectionConverters.asJava(tracker.shuffleStatuses()).keySet())) {
      context.cleaner().get().doCleanupShuffle((Integer) shuffle, true);
    }
    System.gc();
    final long pauseMs = 50;
    final long idleNs = 10_000_000;
    for (int pauses = 0; pauses < 60; pauses++) {
      long before = OS.getProcessCpuTime();
      Thread.sleep(pauseMs);
      if (OS.getProcessCpuTime() - before <= idleNs) {
        return;
      }
    }
  }
}
