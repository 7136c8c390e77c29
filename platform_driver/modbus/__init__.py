"""Modbus as the drivers need it: shared links that never repeat a request, and numbers in registers."""

from platform_driver.modbus.registers import ORDERS, Block, Order, Register, RegisterMap, Signature

__all__ = ["ORDERS", "Block", "Order", "Register", "RegisterMap", "Signature"]
