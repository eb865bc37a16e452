package shufflebench;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.File;
import java.io.FileReader;
import java.io.IOException;
import java.io.OutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkFiles;
import org.apache.spark.TaskContext;
import org.apache.spark.util.Utils;
import scala.collection.Iterator;
import scala.jdk.javaapi.CollectionConverters;
import scala.runtime.AbstractFunction1;

/** One task of a {@link Stage}: a child process that lives while its standard input is open. */
final class Task extends AbstractFunction1<Iterator<Integer>, Iterator<Task.Exit>> implements Serializable {
  /** What the child reads. It mirrors TaskInfo in stage.go. */
  record TaskInfo(int task, int attempt, String host, String cache, String scratch, String input) {}

  /** The line is the child's panic message, or else the last that it printed. */
  record Exit(int task, int code, String line) implements Serializable {}

  /** The cluster cannot run the program. driver.go looks for this class's name. */
  static final class LaunchException extends RuntimeException {
    LaunchException(String message) {
      super(message);
    }
  }

  static final String SPARK_SECRET = "_SPARK_AUTH_SECRET";

  private static final int KILLED = 128 + 9;
  private static File cache;

  private final Stage.Request request;

  Task(Stage.Request request) {
    this.request = request;
  }

  /** A private folder, which Spark removes with this executor. */
  private static synchronized File cache() throws IOException {
    if (cache == null) {
      File local = new File(Utils.getLocalDir(SparkEnv.get().conf()));
      cache = Files.createTempDirectory(local.toPath(), "shufflebench-").toFile().getAbsoluteFile();
      org.apache.spark.util.ShutdownHookManager.registerShutdownDeleteDir(cache);
    }
    return cache;
  }

  @Override
  public Iterator<Exit> apply(Iterator<Integer> unused) {
    String host = SparkEnv.get().blockManager().blockManagerId().host();
    checkPlatform(host);
    // Spark keeps the output of a task that succeeds just after its stage has failed, and
    // leaves it out of the next attempt. Failing that attempt makes Spark forget them all.
    BarrierTaskContext stage = BarrierTaskContext.get();
    if (stage.getTaskInfos().length != request.tasks()) {
      throw new LaunchException("Spark restarted only some of the executors");
    }
    try {
      File scratch = Files.createTempDirectory(cache().toPath(), "task-").toFile();
      try {
        Exit exit = run(host, scratch);
        stage.barrier(); // so that, as a rule, no task succeeds if another was lost
        return CollectionConverters.asScala(List.of(exit).iterator());
      } finally {
        Utils.deleteRecursively(scratch);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  private void checkPlatform(String host) {
    String os = System.getProperty("os.name").toLowerCase(Locale.ROOT).replace("mac os x", "darwin");
    String arch = System.getProperty("os.arch").replace("x86_64", "amd64").replace("aarch64", "arm64");
    if (!os.equals(request.os()) || !arch.equals(request.arch())) {
      throw new LaunchException(String.format(
          "%s is %s/%s, and this binary is for %s/%s: run bench from a machine like the workers",
          host, os, arch, request.os(), request.arch()));
    }
  }

  private Exit run(String host, File scratch) throws IOException, InterruptedException {
    TaskContext task = TaskContext.get();
    List<String> command = new ArrayList<>(request.args());
    command.add(0, SparkFiles.get(new File(request.binary()).getName()));
    File log = new File(scratch, "log");
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log);
    builder.environment().remove(SPARK_SECRET);
    Process child = builder.start();
    try (OutputStream input = child.getOutputStream()) {
      TaskInfo info =
          new TaskInfo(task.partitionId(), task.stageAttemptNumber(), host, cache().getPath(), scratch.getPath(), request.input());
      input.write(new ObjectMapper().writeValueAsBytes(info));
      input.flush();
      while (!child.waitFor(50, TimeUnit.MILLISECONDS)) {
        task.killTaskIfInterrupted();
      }
    } finally {
      if (!child.waitFor(5, TimeUnit.SECONDS)) {
        child.destroyForcibly().waitFor();
      }
    }
    return exitOf(task.partitionId(), host, child.exitValue(), log);
  }

  /** Fails the task if the child was killed or never started. A crash is only reported, so Spark does not retry it. */
  private static Exit exitOf(int task, String host, int code, File log) throws IOException {
    boolean started = false;
    String last = "";
    try (BufferedReader lines = new BufferedReader(new FileReader(log, StandardCharsets.UTF_8))) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        started |= line.equals("started");
        boolean crashed = code != 0 && (last.startsWith("panic: ") || last.startsWith("fatal error: "));
        if (!crashed && !line.isBlank()) {
          last = line.substring(0, Math.min(line.length(), 4096));
        }
      }
    }
    if (code == KILLED) {
      throw new LaunchException("the executor on " + host + " was killed, perhaps for lack of memory");
    }
    if (!started) {
      throw new LaunchException("the executor on " + host + " did not start (exit " + code + "): " + last);
    }
    return new Exit(task, code, last);
  }
}
