package shufflebench;

import org.apache.spark.memory.MemoryManager;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.storage.TestBlockId;

/**
 * Sets a local Spark's execution memory for one query. Spark fixes its pool at start-up, and a JVM
 * for each budget would each need warming. So the pool is large, and all but the budget is reserved
 * as storage, which spark.memory.storageFraction keeps from eviction. Nothing is allocated.
 */
final class Budget {
  private final MemoryManager manager;
  private long reserved;

  Budget(MemoryManager manager) {
    this.manager = manager;
  }

  /** Leaves at most this many bytes for execution; 0 leaves the whole pool. */
  void set(long bytes) {
    MemoryMode mode = manager.tungstenMemoryMode();
    manager.releaseStorageMemory(reserved, mode);
    reserved = 0;
    if (bytes == 0) {
      return;
    }
    long free =
        mode == MemoryMode.OFF_HEAP
            ? manager.maxOffHeapStorageMemory() - manager.offHeapStorageMemoryUsed()
            : manager.maxOnHeapStorageMemory() - manager.onHeapStorageMemoryUsed();
    long excess = Math.max(free - bytes, 0);
    if (!manager.acquireStorageMemory(new TestBlockId("budget"), excess, mode)) {
      throw new IllegalStateException("Spark refused to set aside " + excess + " bytes");
    }
    reserved = excess;
  }
}
