package shufflebench;

import java.io.File;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.resource.ResourceProfileBuilder;
import org.apache.spark.resource.TaskResourceRequests;
import scala.Tuple2;
import scala.reflect.ClassTag;

/** Runs a program once in each task of a barrier stage. */
final class Stage {
  /** os and arch are Go's names for what the binary was built for. */
  record Request(String binary, String os, String arch, List<String> args, String input, int tasks, int cpus)
      implements java.io.Serializable {}

  record Reply(String error, List<Task.Exit> exits) {}

  private static final long POLL_MS = 50;
  private static final long STABLE_NS = TimeUnit.SECONDS.toNanos(1);

  private final SparkContext context;
  private final long slotTimeoutNs;
  private final Map<Integer, ResourceProfile> profiles = new HashMap<>();
  private boolean shipped;

  Stage(SparkContext context) {
    this.context = context;
    slotTimeoutNs = 1_000_000 * context.getConf().getTimeAsMs("spark.scheduler.maxRegisteredResourcesWaitingTime", "30s");
  }

  Reply answer(Request request) {
    try {
      return new Reply("", run(request));
    } catch (ExecutionException e) {
      return new Reply(e.getCause().getMessage(), List.of());
    } catch (Exception e) {
      return new Reply(e instanceof Task.LaunchException ? e.getMessage() : e.toString(), List.of());
    }
  }

  private List<Task.Exit> run(Request request) throws ExecutionException, InterruptedException {
    ResourceProfile profile = profiles.computeIfAbsent(request.cpus(), this::profileOf);
    awaitSlots(request, profile);
    if (!shipped) {
      context.addFile(new File(request.binary()).toURI().toString());
      shipped = true;
    }
    RDD<Integer> tasks = new JavaSparkContext(context).parallelize(Collections.nCopies(request.tasks(), 0), request.tasks()).rdd();
    if (request.cpus() > 1) {
      tasks = tasks.withResources(profile);
    }
    ClassTag<Task.Exit> tag = ClassTag.apply(Task.Exit.class);
    // Spark reruns a barrier stage only if it is a map stage, so a shuffle of the exits follows.
    JavaFutureAction<List<Task.Exit>> job =
        JavaRDD.fromRDD(tasks.barrier().mapPartitions(new Task(request), false, tag), tag)
            .mapToPair(exit -> new Tuple2<>(0, exit))
            .partitionBy(new HashPartitioner(1))
            .values()
            .collectAsync();
    try {
      while (true) {
        try {
          return job.get(POLL_MS, TimeUnit.MILLISECONDS);
        } catch (TimeoutException running) {
          // After losing an executor, Spark would wait for slots for ever. This call times out instead.
          awaitSlots(request, profile);
        }
      }
    } finally {
      if (!job.isDone()) {
        job.cancel(true);
      }
    }
  }

  private ResourceProfile profileOf(int cpus) {
    if (cpus == 1) {
      return context.resourceProfileManager().defaultResourceProfile();
    }
    ResourceProfile profile = new ResourceProfileBuilder().require(new TaskResourceRequests().cpus(cpus)).build();
    context.resourceProfileManager().addResourceProfile(profile);
    return profile;
  }

  /** The first stage also waits until executors stop arriving, or all its tasks would go to the first few. */
  private void awaitSlots(Request request, ResourceProfile profile) throws InterruptedException {
    long start = System.nanoTime();
    long changed = start;
    for (int before = -1; ; Thread.sleep(POLL_MS)) {
      int slots = context.maxNumConcurrentTasks(profile);
      long now = System.nanoTime();
      if (slots != before) {
        before = slots;
        changed = now;
      }
      if (slots >= request.tasks() && (shipped || now - changed > STABLE_NS)) {
        return;
      }
      if (slots < request.tasks() && now - start > slotTimeoutNs) {
        throw new Task.LaunchException(String.format(
            "the cluster has too few free cores: %d executors of %d each must run at once, and after %d s there is room for %d;"
                + " lower --executors or --cores, or check that workers have spark.executor.memory free and can reach %s",
            request.tasks(), request.cpus(), slotTimeoutNs / 1_000_000_000, slots, context.getConf().get("spark.driver.host")));
      }
    }
  }
}
