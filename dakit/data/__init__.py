"""Files, manifests and named datasets -> recordings -> windows. Nothing here imports torch."""

from dakit.data.bearing import Bearing
from dakit.data.channels import SPECTRUM, Channel, choose, interpret, join, split_array
from dakit.data.checks import Problem, check, rate_leak
from dakit.data.dataset import Dataset, data_folder, parse_dataset
from dakit.data.faults import Faults, recording_faults, signal_faults, window_faults
from dakit.data.layout import HEAD_ROWS, Layout, count_footer, find_layout, warn_of_empty_rows
from dakit.data.limits import limit_expansion
from dakit.data.loading import load
from dakit.data.manifest import write_manifest
from dakit.data.notation import decimal_mark, parse_number, rate_from_step, stated_rate, stated_rpm
from dakit.data.output import write_csv
from dakit.data.reader import ArrayReader, Reader, TableReader, read_channels
from dakit.data.recording import Recording, Table, split_by_time
from dakit.data.resampling import common_rate, resample
from dakit.data.sheet import Sheet
from dakit.data.signals import Allowance, LazySignal, RawFile
from dakit.data.survey import Survey
from dakit.data.windows import Windows, stream_windows

__all__ = [
    "HEAD_ROWS",
    "SPECTRUM",
    "Allowance",
    "ArrayReader",
    "Bearing",
    "Channel",
    "Dataset",
    "Faults",
    "Layout",
    "LazySignal",
    "Problem",
    "RawFile",
    "Reader",
    "Recording",
    "Sheet",
    "Survey",
    "Table",
    "TableReader",
    "Windows",
    "check",
    "choose",
    "common_rate",
    "count_footer",
    "data_folder",
    "decimal_mark",
    "find_layout",
    "interpret",
    "join",
    "limit_expansion",
    "load",
    "parse_dataset",
    "parse_number",
    "rate_from_step",
    "rate_leak",
    "read_channels",
    "recording_faults",
    "resample",
    "signal_faults",
    "split_array",
    "split_by_time",
    "stated_rate",
    "stated_rpm",
    "stream_windows",
    "warn_of_empty_rows",
    "window_faults",
    "write_csv",
    "write_manifest",
]
