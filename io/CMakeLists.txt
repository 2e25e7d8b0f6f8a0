add_subdirectory(hdf5)
add_subdirectory(data)

add_subdirectory(job)
add_subdirectory(results)
add_subdirectory(events)
add_subdirectory(model)
add_subdirectory(plan)
add_subdirectory(prune)
