package shufflebench;

import org.apache.spark.memory.MemoryManager;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.storage.TestBlockId;

/**
 * Sets a local Spark's execution memory for one query. Spark fixes its pool at start-up, and a JVM
 * for each budget would each need warming. So the pool is large, and all but the budget is booked
 * as storage, which spark.memory.storageFraction keeps from eviction. Nothing is allocated.
 */
final class Budget {
  private final MemoryManager manager;
  private long booked;

  Budget(MemoryManager manager) {
    this.manager = manager;
  }

  /** Leaves this many bytes for execution; 0 leaves the whole pool. */
  void set(long bytes) {
    MemoryMode mode = manager.tungstenMemoryMode();
    manager.releaseStorageMemory(booked, mode);
    booked = 0;
    if (bytes == 0) {
      return;
    }
    long free =
        mode == MemoryMode.OFF_HEAP
            ? manager.maxOffHeapStorageMemory() - manager.offHeapStorageMemoryUsed()
            : manager.maxOnHeapStorageMemory() - manager.onHeapStorageMemoryUsed();
    if (free < bytes || !manager.acquireStorageMemory(new TestBlockId("budget"), free - bytes, mode)) {
      throw new IllegalStateException("Spark's pool has " + free + " bytes free, less than the budget");
    }
    booked = free - bytes;
  }
}
