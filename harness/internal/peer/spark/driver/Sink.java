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
 * Reads every byte of a query's rows where Spark made them. It is not part of the query, so the
 * optimizer can drop no sort or column. The digest is the same as in the Go package sqlpeer.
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

  /** One task's output, with its first and last keys if it has any and their order matters. */
  record Part(Output output, Key first, Key last) implements Serializable {}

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
    Key last = new Key();
    for (Part part : query.toRdd().toJavaRDD().mapPartitions(sink).collect()) {
      rows += part.output().rows();
      digest += part.output().digest();
      runs += part.output().runs();
      descents += part.output().descents();
      if (part.output().rows() > 0) {
        descents += last.isAbove(part.first()) ? 1 : 0;
        last = part.last();
      }
    }
    return new Output(rows, digest, runs, descents);
  }

  @Override
  public Iterator<Part> call(Iterator<InternalRow> input) {
    long rows = 0, digest = 0, runs = 0, descents = 0;
    Key first = new Key(), last = new Key();
    for (; input.hasNext(); rows++) {
      UnsafeRow row = (UnsafeRow) input.next();
      digest += hash(row);
      if (order == Order.ANY) {
        continue;
      }
      int step = last.replace(row, isLong[0]);
      if (rows == 0) {
        first.replace(row, isLong[0]);
        step = -1;
      }
      runs += step != 0 ? 1 : 0;
      descents += step > 0 ? 1 : 0;
    }
    return List.of(new Part(new Output(rows, digest, runs, descents), first, last)).iterator();
  }

  /** A variable-length field is its offset in the row, above its length. Zeros pad it to whole words. */
  static long address(UnsafeRow row, long field) {
    return row.getBaseOffset() + (field >>> 32);
  }

  private long hash(UnsafeRow row) {
    long hash = 0;
    for (int i = 0; i < isLong.length; i++) {
      long field = row.getLong(i);
      if (!isLong[i]) {
        field = fold(row.getBaseObject(), address(row, field), (int) field);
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
