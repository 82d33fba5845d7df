"""What people call the columns of their baskets."""

import re

_GAP = r"[\W_]*"
_KEY = rf"({_GAP}(id|no|nr|num|number|key|code|ref|#)\.?)?"
_BASKETS = "basket|transaction|trans|txn|tx|order|invoice|receipt|bill|ticket|cart|session|sale"
_ITEMS = r"item|product|prod|article|goods|purchase"

BASKET = re.compile(rf"(?i)({_BASKETS})s?{_KEY}|t?id")
BUYER = re.compile(rf"(?i)(customer|cust|member|user|client|visitor){_KEY}")
ITEM_NAME = re.compile(
    rf"(?i)({_ITEMS})s?({_GAP}(name|desc|description|title|list|bought|purchased)s?)?"
)
ITEM_CODE = re.compile(rf"(?i)({_ITEMS}|sku|stock){_KEY}")
DESCRIPTION = re.compile(r"(?i)description")
NUMBERED_ITEM = re.compile(rf"(?i)(({_ITEMS})s?({_GAP}\d+)?|(v|x|col|column){_GAP}\d+)")
SIZE = re.compile(r"(?i)item\(s\)|count|size|n")
