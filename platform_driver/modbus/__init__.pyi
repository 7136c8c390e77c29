from .link import LinkLost, Links, ReplyError, Unit
from .registers import ORDERS, Block, Order, Register, RegisterMap, Signature
from .requests import Request

__all__ = [
    "ORDERS",
    "Block",
    "LinkLost",
    "Links",
    "Order",
    "Register",
    "RegisterMap",
    "ReplyError",
    "Request",
    "Signature",
    "Unit",
]
