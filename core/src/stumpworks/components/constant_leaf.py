"""The default leaf model."""

from stumpworks.base.leaf_model import BaseLeafModel


class ConstantLeaf(BaseLeafModel):
    """Leaves that predict the constant which minimises the criterion on their training rows."""

    is_constant = True
