add_test(NAME builder COMMAND "${python_with_torch}" -m pytest -ra -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set_property(TEST builder PROPERTY ENVIRONMENT "TILECAST_HOPPER_TABLE=$<TARGET_FILE:tilecast_hopper_table>")
