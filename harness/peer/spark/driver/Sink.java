package shufflebench;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.unsafe.Platform;

/**
 * Reads every byte of a query's rows where Spark made them. It stands outside the query, so the
 * optimizer can drop no sort or column. The digest is that of the Go package job.
 */
final class Sink implements FlatMapFunction<Iterator<InternalRow>, Sink.Part> {
  /** What is checked of the keys, which are the first column. */
  enum Order {
    ANY,
    GROUPED,
    SORTED
  }

  /** Runs counts stretches of equal keys, and descents the keys that were below the one before. */
  record Output(long rows, long digest, long runs, long descents) implements Serializable {}

  /** One task's output, with its first and last rows if it has any and their order matters. */
  record Part(Output output, UnsafeRow first, UnsafeRow last) implements Serializable {}

  private static final long serialVersionUID = 1;
  private static final long MULTIPLIER = 0xd6e8feb86659fd93L;

  private final Order order;
  private final boolean[] isLong;

  private Sink(StructField[] columns, Order order) {
    this.order = order;
    isLong = new boolean[columns.length];
    for (int i = 0; i < columns.length; i++) {
      isLong[i] = columns[i].dataType().equals(DataTypes.LongType);
    }
  }

  static Output consume(QueryExecution query, Order order) {
    Sink sink = new Sink(query.analyzed().schema().fields(), order);
    long rows = 0, digest = 0, runs = 0, descents = 0;
    UnsafeRow last = null;
    for (Part part : query.toRdd().toJavaRDD().mapPartitions(sink).collect()) {
      rows += part.output().rows();
      digest += part.output().digest();
      runs += part.output().runs();
      descents += part.output().descents();
      if (part.first() != null) {
        descents += last != null && sink.compareKeys(last, part.first()) > 0 ? 1 : 0;
        last = part.last();
      }
    }
    return new Output(rows, digest, runs, descents);
  }

  @Override
  public Iterator<Part> call(Iterator<InternalRow> input) {
    long rows = 0, digest = 0, runs = 0, descents = 0;
    UnsafeRow first = null;
    UnsafeRow previous = new UnsafeRow(isLong.length);
    byte[] kept = {};
    for (; input.hasNext(); rows++) {
      UnsafeRow row = (UnsafeRow) input.next();
      digest += hash(row);
      if (order == Order.ANY) {
        continue;
      }
      if (first == null) {
        first = row.copy();
      }
      int step = rows == 0 ? -1 : compareKeys(previous, row);
      if (step != 0) {
        runs++;
        descents += step > 0 ? 1 : 0;
        // Spark reuses the row's memory. The key comes first, so the values need no copy.
        int size = isLong[0] ? 16 : offset(row.getLong(0)) + (int) row.getLong(0) + 7 & ~7;
        if (kept.length < size) {
          kept = new byte[2 * size];
        }
        Platform.copyMemory(row.getBaseObject(), row.getBaseOffset(), kept, Platform.BYTE_ARRAY_OFFSET, size);
        previous.pointTo(kept, size);
      }
    }
    return List.of(new Part(new Output(rows, digest, runs, descents), first, first == null ? null : previous)).iterator();
  }

  /** A variable-length field is its offset in the row, above its length. Zeros pad it to whole words. */
  private static int offset(long field) {
    return (int) (field >>> 32);
  }

  private int compareKeys(UnsafeRow a, UnsafeRow b) {
    long x = a.getLong(0), y = b.getLong(0);
    if (isLong[0]) {
      return Long.compare(x, y);
    }
    for (int i = 0; i < Math.min((int) x, (int) y); i += 8) {
      long left = Platform.getLong(a.getBaseObject(), a.getBaseOffset() + offset(x) + i);
      long right = Platform.getLong(b.getBaseObject(), b.getBaseOffset() + offset(y) + i);
      if (left != right) {
        return Long.compareUnsigned(Long.reverseBytes(left), Long.reverseBytes(right));
      }
    }
    return Integer.compare((int) x, (int) y);
  }

  private long hash(UnsafeRow row) {
    long hash = 0;
    for (int i = 0; i < isLong.length; i++) {
      long field = row.getLong(i);
      if (!isLong[i]) {
        field = fold(row.getBaseObject(), row.getBaseOffset() + offset(field), (int) field);
      }
      hash = (hash ^ hash >>> 32) * MULTIPLIER ^ mix(field);
    }
    return hash;
  }

  private static long fold(Object base, long at, int length) {
    long hash = 0xe17a1465L ^ length * 0xc6a4a7935bd1e995L;
    for (int i = 0; i < length; i += 8) {
      hash = (hash ^ Platform.getLong(base, at + i)) * MULTIPLIER;
    }
    return hash;
  }

  private static long mix(long x) {
    x = (x ^ x >>> 32) * MULTIPLIER;
    x = (x ^ x >>> 32) * MULTIPLIER;
    return x ^ x >>> 32;
  }
}
