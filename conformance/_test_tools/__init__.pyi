from .tool import Tool as Tool, ToolTest as ToolTest
from .tools import TOOLS as TOOLS, parse_tools as parse_tools
from .verdict import verdict_of as verdict_of
