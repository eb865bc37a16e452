package shufflebench;

import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** Adds up what Spark's tasks report. */
final class Meter extends SparkListener {
  record Counts(
      long mapTasks, long shuffleBytes, long remoteBytes, long fetchWaitMs, long spillingTasks, long spillBytes) {}

  private static final Counts ZERO = new Counts(0, 0, 0, 0, 0, 0);

  private Counts counts = ZERO;

  @Override
  public synchronized void onTaskEnd(SparkListenerTaskEnd end) {
    TaskMetrics task = end.taskMetrics();
    if (task == null) {
      return;
    }
    counts =
        new Counts(
            counts.mapTasks() + (end.taskType().equals("ShuffleMapTask") ? 1 : 0),
            counts.shuffleBytes() + task.shuffleWriteMetrics().bytesWritten(),
            counts.remoteBytes() + task.shuffleReadMetrics().remoteBytesRead(),
            counts.fetchWaitMs() + task.shuffleReadMetrics().fetchWaitTime(),
            counts.spillingTasks() + (task.diskBytesSpilled() > 0 ? 1 : 0),
            counts.spillBytes() + task.diskBytesSpilled());
  }

  /** Returns the counts since the last call. */
  synchronized Counts take() {
    Counts taken = counts;
    counts = ZERO;
    return taken;
  }
}
