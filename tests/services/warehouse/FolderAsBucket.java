import java.io.File;
import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;

/** Hive's jars lack S3A. With this, Hive finds s3a://bucket/key in the folder `buckets`, to which a test copies it. */
public class FolderAsBucket extends RawLocalFileSystem {
  private URI bucket;

  @Override
  public void initialize(URI uri, Configuration configuration) throws IOException {
    super.initialize(uri, configuration);
    bucket = URI.create("s3a://" + uri.getAuthority());
  }

  @Override
  public URI getUri() {
    return bucket == null ? super.getUri() : bucket;
  }

  @Override
  public File pathToFile(Path path) {
    return new File("buckets/" + bucket.getAuthority(), path.toUri().getPath()).getAbsoluteFile();
  }

  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    FileStatus local = super.getFileStatus(path);
    return new FileStatus(
        local.getLen(), local.isDirectory(), 1, local.getBlockSize(), local.getModificationTime(), makeQualified(path));
  }
}
