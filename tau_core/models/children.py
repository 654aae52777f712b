from tau_core.secrets import child_environment as child_environment
