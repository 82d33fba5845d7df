"""What people call the columns of their baskets, in English, German, French and Spanish."""

import re

_GAP = r"[\W_]*"
_KEY = rf"{_GAP}(id|no|nr|num|number|nummer|key|code|ref|#)\.?"
_BASKETS = (
    rf"basket|transaction|trans|txn|tx|((sales|purchase){_GAP})?order|invoice|receipt|bill|ticket|"
    "cart|session|bon|beleg|bestell(ung)?|rechnung|commande|facture|panier|pedido|factura"
)
_ITEMS = "item|product|prod|article|goods|purchase|artikel|produkt|produit|producto|art[ií]culo"
_NAME = "name|desc|description|title|list|bought|purchased"

BASKET = re.compile(rf"(?i)({_BASKETS})s?({_KEY})?|sales?{_KEY}|t?id")
BUYER = re.compile(rf"(?i)(customer|cust|member|user|client|visitor|kunden?)({_KEY})?")
ITEM_NAME = re.compile(rf"(?i)({_ITEMS})s?({_GAP}({_NAME})s?)?")
ITEM_CODE = re.compile(rf"(?i)({_ITEMS}|sku|stock){_KEY}|sku")
DESCRIPTION = re.compile(r"(?i)description|bezeichnung")
NUMBERED_ITEM = re.compile(rf"(?i)({_ITEMS})s?({_GAP}\d+)?|(v|x|col|column){_GAP}\d+")
SIZE = re.compile(r"(?i)item\(s\)|count|size|n")
