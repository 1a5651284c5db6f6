"""Files at any URI, through Spark's readers, since Spark Connect has no other way to them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kgeval_spark.errors import InputError
from kgeval_spark.files.formats.delta import refuse_delta, refuse_delta_parts
from kgeval_spark.files.formats.headers import TOP_LINES
from kgeval_spark.files.listing import MAX_FILES, PATTERN, Listing, is_hidden, listing
from kgeval_spark.files.location import Location, file_uri, input_path, unglobbed, uri_of
from kgeval_spark.files.text import COMPRESSED, EMPTY_BYTES, MAX_LINE_BYTES, decoded


def spark_path(location: Location) -> str:
    """Return one file or folder as Spark's readers take it."""
    path = input_path(location)
    if path and path.name.startswith(("_", ".")):
        raise InputError(str(location), "Spark skips a file whose name starts with _ or a dot. Rename it.")
    return unglobbed(file_uri(path) if path else uri_of(location))


def files_under(spark: SparkSession, patterns: Sequence[str]) -> DataFrame | None:
    """Return path, length and content, or None if nothing matches. Spark leaves hidden files out."""
    try:
        found = spark.read.load(list(patterns), "binaryFile", recursiveFileLookup="true")
        return found if found.columns else None  # Spark Connect looks only when it is asked
    except AnalysisException as error:
        if error.getCondition() != "PATH_NOT_FOUND":
            raise
        return None


class SparkFiles:
    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark

    def listing(self, source: str, format: str | None) -> Listing:
        pattern = bool(PATTERN.search(source))
        if format == "delta" or (not pattern and self.exists(f"{source}/_delta_log")):
            return Listing(source, {source: "delta"})
        if not (found := files_under(self._spark, [source])):
            raise InputError(source, "there is no such file.")
        files, folder, parts = [], False, _parts(source)
        for file, size in found.select("path", "length").take(2 * MAX_FILES):
            # Hadoop's patterns have no **, so a match is as deep as the pattern.
            own = _parts(file)
            wild = [name for part, name in zip(parts[:-1], own, strict=False) if PATTERN.search(part)]
            relative = PurePosixPath(*wild, *own[len(parts) - 1 :])
            refuse_delta(source, file.partition("/_delta_log")[0], "_delta_log" in relative.parts)
            folder |= len(own) > len(parts) and not pattern
            if not is_hidden(relative) and self._has_content(file, size):
                files.append(file)
        refuse_delta_parts(source, files, self.exists)
        return listing(source, sorted(files), format, folder)

    def exists(self, uri: str) -> bool:
        return files_under(self._spark, [unglobbed(uri)]) is not None

    def first_lines(self, file: str) -> Iterator[str]:
        start = self._spark.read.text(unglobbed(file)).where(F.col("_metadata.file_block_start") == 0)
        lines = start.select(F.substring(F.col("value").cast("binary"), 1, MAX_LINE_BYTES + 1))
        yield from decoded(file, (bytes(line) + b"\n" for (line,) in lines.take(TOP_LINES)))

    def content(self, file: str, most: int) -> bytes | None:
        found = files_under(self._spark, [unglobbed(file)])
        sizes = found.select("path", "length").take(2) if found else []
        if not found or len(sizes) > 1:
            raise InputError(file, "there is no such file. At a URI, this must be one file.")
        if sizes and sizes[0]["length"] > most:
            return None
        return b"".join(content for (content,) in found.select("content").collect())

    def write(self, file: str, text: str) -> None:
        """Spark's writers make a folder, so the text is that folder's one file."""
        lines = self._spark.range(1, numPartitions=1).select(F.lit(text.removesuffix("\n")))
        lines.write.mode("overwrite").text(file)

    def delete(self, folder: str) -> None:
        """Spark's writers cannot remove a folder, but to overwrite one with no rows empties it."""
        with suppress(AnalysisException):
            nothing = self._spark.range(0).withColumn("part", F.col("id"))
            nothing.write.option("partitionOverwriteMode", "static").parquet(folder, "overwrite", "part")

    def _has_content(self, file: str, size: int) -> bool:
        doubtful = size <= EMPTY_BYTES and file.lower().endswith(COMPRESSED)
        return bool(size and (not doubtful or list(self.first_lines(file))))


def _parts(uri: str) -> list[str]:
    """The names in a URI's path, where ? and # are characters like any other."""
    return [name for name in urlsplit(uri.replace("#", "%23").replace("?", "*")).path.split("/") if name]
