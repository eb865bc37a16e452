package shufflebench;

import java.io.Serializable;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/** A copy of a row's first column, as words whose unsigned order is the key's. */
final class Key implements Serializable {
  private static final long serialVersionUID = 1;

  private long[] words = new long[1];
  private int length;

  /** Takes a row's key, and returns how the one before compares with it. */
  int replace(UnsafeRow row, boolean isLong) {
    long field = row.getLong(0);
    if (isLong) {
      long before = words[0];
      words[0] = field ^ Long.MIN_VALUE;
      length = 8;
      return Long.compareUnsigned(before, words[0]);
    }
    int oldLength = length;
    length = (int) field;
    if (words.length < wordCount()) {
      words = Arrays.copyOf(words, 2 * wordCount());
    }
    int order = 0;
    for (int i = 0; i < wordCount(); i++) {
      long word = Long.reverseBytes(Platform.getLong(row.getBaseObject(), Sink.address(row, field) + 8L * i));
      if (order == 0 && 8 * i < oldLength) {
        order = Long.compareUnsigned(words[i], word);
      }
      words[i] = word;
    }
    return order != 0 ? order : Integer.compare(oldLength, length);
  }

  boolean isAbove(Key other) {
    int order = Arrays.compareUnsigned(words, 0, wordCount(), other.words, 0, other.wordCount());
    return order != 0 ? order > 0 : length > other.length;
  }

  private int wordCount() {
    return (length + 7) / 8;
  }
}
