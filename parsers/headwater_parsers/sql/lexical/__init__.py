"""What can be told about SQL without parsing it, cheaply enough to ask of every statement."""

from headwater_parsers.sql.lexical.comments import dbt_node
from headwater_parsers.sql.lexical.context import context_after
from headwater_parsers.sql.lexical.sessions import link
from headwater_parsers.sql.lexical.sketches import Sketch, joint_shape, shape, sketch

__all__ = ["Sketch", "context_after", "dbt_node", "joint_shape", "link", "shape", "sketch"]
