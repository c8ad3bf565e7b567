"""One exception class per cause of failure. Commands print these as one line, with no traceback."""


class InputError(ValueError):
    """A file or option cannot be used. The message names it and gives the cause."""


class OptionError(InputError):
    """An argument has an unknown or contradictory value."""


class UnreadableFileError(InputError):
    """A file or directory is missing, or the operating system refuses to open it."""


class MalformedFileError(InputError):
    """A text, JSON, CSV or XML file violates its format."""


class NewerFormatError(InputError):
    """A stored file has a format version that this release does not know."""


class DocumentError(InputError):
    """One input document or one of its results failed. A batch continues with the others."""


class UnsupportedImageError(DocumentError):
    """The input is neither a supported image nor a PDF."""


class UnreadableImageError(DocumentError):
    """An image or a PDF is missing, truncated or damaged."""


class EncryptedPdfError(DocumentError):
    """A PDF needs a password."""


class ImageTooLargeError(DocumentError):
    """An image exceeds the pixel limit."""


class PageNotFoundError(DocumentError):
    """A page number is outside its document."""


class InputChangedError(DocumentError):
    """An input was modified, replaced or deleted during a job."""


class RecognitionError(DocumentError):
    """An unexpected exception occurred while a page was being read."""


class UnwritableFileError(DocumentError):
    """An output file could not be written."""


class ModelError(InputError):
    """A model directory is incomplete, damaged or inconsistent."""


class DeviceError(InputError):
    """The requested torch device is unavailable."""


class JobStoreError(InputError):
    """The job store of an output directory cannot be opened or updated."""


class WorkerError(InputError):
    """A Ray cluster is unreachable."""


class DatasetError(InputError):
    """Labels are missing or inconsistent with their images."""


class SubmissionError(InputError):
    """A submission cannot be built, or the competition would reject it."""


class DownloadError(InputError):
    """A dataset, font or pretrained network could not be downloaded."""


class CheckpointError(InputError):
    """A training checkpoint cannot be resumed."""


class TrainingError(InputError):
    """Training could not start, diverged, or its process failed."""


class WorkspaceError(InputError):
    """A correction workspace is foreign or in use."""


class InvalidEditError(WorkspaceError):
    """A request of the correction page is malformed."""


class EditConflictError(WorkspaceError):
    """An edit was based on a region that has changed since."""


class PageUnreadError(WorkspaceError):
    """A page is still waiting to be read."""


class TooFewPagesError(WorkspaceError):
    """Too few pages are checked to train and validate on."""


class KaggleError(InputError):
    """The Kaggle client, its credentials or a notebook's inputs are missing."""


class KaggleRefusalError(KaggleError):
    """The Kaggle client ran and did not confirm success. `output` is all that it printed."""

    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output
