"""The faults that can be planted in any operator, a file a family."""

from valfw.audit.fault import Fault
from valfw.audit.faults import addressing, attributes, effects, encodings, precision, shapes, values
from valfw.audit.remedies import Stock


def faults_for(stock: Stock) -> list[Fault]:
    """New ones each time, since some keep state."""
    families = addressing, shapes, values, precision, encodings, attributes, effects
    return [fault for family in families for fault in family.faults(stock)]
