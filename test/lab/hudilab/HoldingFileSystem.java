import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.fs.s3a.S3AFileSystem;
import org.apache.hadoop.util.Progressable;

/**
 * Hadoop's connector for S3, able to hold an unmodified Hudi writer just before a chosen change to
 * storage, so that the lab can kill it exactly there.
 */
public class HoldingFileSystem extends S3AFileSystem {
  private static final Map<String, Gate> GATES = new ConcurrentHashMap<>();

  /** Records one table's changes, and from a chosen one on makes them all wait. */
  public static final class Gate {
    private final List<String> steps = new ArrayList<>();
    private final Pattern pattern;
    private int remaining;
    private String heldAt;

    private Gate(Pattern pattern, int count) {
      this.pattern = pattern;
      this.remaining = count;
    }

    /** The step that waits, or null. */
    public synchronized String heldAt() {
      return heldAt;
    }

    /** The steps taken so far, one a line. */
    public synchronized String steps() {
      return String.join("\n", steps);
    }

    /** Lets the writer go on. */
    public synchronized void release() {
      heldAt = null;
      notifyAll();
    }

    private synchronized void pass(String step) {
      if (remaining > 0 && pattern.matcher(step).find() && --remaining == 0) {
        heldAt = step;
      }
      while (heldAt != null) {
        try {
          wait();
        } catch (InterruptedException e) {
          // Hudi's own timeouts must not move a held writer past its point.
        }
      }
      steps.add(step);
    }
  }

  /** Holds the table's writer before the count-th step that matches; a count of 0 only records. */
  public static Gate watch(String table, String pattern, int count) {
    Gate gate = new Gate(Pattern.compile(pattern), count);
    GATES.put("/" + table + "/", gate);
    return gate;
  }

  private static void step(String verb, Path file) {
    String path = file.toUri().getPath();
    if (path.contains("/.heartbeat/")) {
      return; // A held writer is alive until it is killed.
    }
    GATES.forEach(
        (table, gate) -> {
          if (path.startsWith(table)) {
            gate.pass(verb + " " + path.substring(table.length()));
          }
        });
  }

  @Override
  public FSDataOutputStream create(
      Path file,
      FsPermission permission,
      boolean overwrite,
      int bufferSize,
      short replication,
      long blockSize,
      Progressable progress)
      throws IOException {
    FSDataOutputStream upload =
        super.create(file, permission, overwrite, bufferSize, replication, blockSize, progress);
    return new FSDataOutputStream(upload, null) {
      private boolean closed;

      // An object appears, whole, when its stream is closed.
      @Override
      public void close() throws IOException {
        if (!closed) {
          closed = true;
          step("create", file);
        }
        super.close();
      }
    };
  }

  @Override
  public boolean rename(Path from, Path to) throws IOException {
    step("rename", to);
    return super.rename(from, to);
  }

  @Override
  public boolean delete(Path file, boolean recursive) throws IOException {
    step("delete", file);
    return super.delete(file, recursive);
  }
}
