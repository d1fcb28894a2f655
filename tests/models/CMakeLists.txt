# On the binding's library.
add_test(NAME models COMMAND "${python_with_torch}" -m pytest -ra -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set_property(TEST models PROPERTY ENVIRONMENT "TILECAST_INFERENCE_LIBRARY=$<TARGET_FILE:inference_gemms>")
set_property(TEST models PROPERTY SKIP_RETURN_CODE 5) # pytest found no test, as without transformers
